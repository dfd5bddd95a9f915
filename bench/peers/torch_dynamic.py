"""Times eager PyTorch on a model whose graph differs on every step, and prints one JSON line.

This file is the definition of those workloads. The time is the mean over a fixed run of steps,
the first included. tapir draws the same shapes.
"""

import argparse
import json
import resource
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from models import CharLSTM, adam, token_loss
from torch import Tensor, nn

STEPS = 500
Step = Callable[[], None]


class Shapes:
    """A linear congruential generator, short enough to write twice."""

    state = 1

    def below(self, n: int) -> int:
        self.state = (self.state * 1103515245 + 12345) % 2**31
        return (self.state >> 8) % n


class TreeNet(nn.Module):
    def __init__(self, vocab: int, width: int, classes: int) -> None:
        super().__init__()
        self.words, self.join, self.head = nn.Embedding(vocab, width), nn.Linear(2 * width, width), nn.Linear(width, classes)

    def encode(self, leaves: tuple[Tensor, ...], shapes: Shapes) -> Tensor:
        if len(leaves) == 1:
            return leaves[0]
        cut = 1 + shapes.below(len(leaves) - 1)
        return torch.tanh(self.join(torch.cat([self.encode(leaves[:cut], shapes), self.encode(leaves[cut:], shapes)], 1)))


def stepper(model: nn.Module, next_loss: Callable[[], Tensor]) -> Step:
    """Returns the function that takes one step of Adam on the model's trainable parameters, and reads the loss."""
    params = [p for p in model.parameters() if p.requires_grad]
    optimizer = adam(params, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss = next_loss()
        loss.backward(inputs=params)
        optimizer.step()
        loss.item()

    return step


def tree() -> Step:
    model, words, label, shapes = TreeNet(1000, 64, 5), torch.randint(1000, (64,)), torch.tensor([3]), Shapes()

    def loss() -> Tensor:
        leaves = model.words(words[: 8 + shapes.below(57)]).split(1)
        return F.cross_entropy(model.head(model.encode(leaves, shapes)), label)

    return stepper(model, loss)


def lengths() -> Step:
    model, x, y, shapes = CharLSTM(65, 64, 256), torch.randint(65, (32, 96)), torch.randint(65, (32, 96)), Shapes()

    def loss() -> Tensor:
        length = 17 + shapes.below(80)
        return token_loss(model(x[:, :length]), y[:, :length])

    return stepper(model, loss)


def time_loop(*loops: Callable[[], Step]) -> None:
    """Times the loop that the command line names."""
    named = {loop.__name__: loop for loop in loops}
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=named)
    args = parser.parse_args()

    torch.set_flush_denormal(True)
    step = named[args.workload]()
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        times.append(1e3 * (time.perf_counter() - start))
    print(json.dumps({
        "peer": "pytorch",
        "workload": args.workload,
        "step_ms": sum(times) / len(times),
        "first_step_ms": times[0],
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }))


if __name__ == "__main__":
    time_loop(tree, lengths)
