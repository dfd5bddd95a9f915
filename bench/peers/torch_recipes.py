"""Times eager PyTorch on one of the recipes, and prints one JSON line. This file is their definition."""

import torch
import torch.nn.functional as F
from models import GPT, token_loss
from torch import Tensor, nn
from torch_dynamic import Shapes, Step, stepper, time_loop


def vae() -> Step:
    encoder = nn.Sequential(nn.Linear(784, 400), nn.ReLU(), nn.Linear(400, 2 * 20))
    decoder = nn.Sequential(nn.Linear(20, 400), nn.ReLU(), nn.Linear(400, 784))
    x = torch.rand(128, 784)

    def loss() -> Tensor:
        mean, log_std = encoder(x).chunk(2, 1)
        z = mean + log_std.exp() * torch.randn_like(mean)
        divergence = ((mean.square() + (2 * log_std).expm1()) / 2 - log_std).sum()
        return (F.binary_cross_entropy_with_logits(decoder(z), x, reduction="sum") + divergence) / len(x)

    return stepper(nn.ModuleList([encoder, decoder]), loss)


def gan() -> Step:
    batch = 32
    generator = nn.Sequential(
        nn.ConvTranspose2d(64, 64, 7), nn.BatchNorm2d(64), nn.ReLU(),
        nn.ConvTranspose2d(64, 32, 4, 2, 1), nn.BatchNorm2d(32), nn.ReLU(),
        nn.ConvTranspose2d(32, 1, 4, 2, 1), nn.Sigmoid(),
    ).to(memory_format=torch.channels_last)
    critic = nn.Sequential(
        nn.Conv2d(1, 32, 4, 2, 1), nn.LeakyReLU(0.2),
        nn.Conv2d(32, 64, 4, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(64, 1, 7),
    ).to(memory_format=torch.channels_last)
    truth = torch.rand(batch, 1, 28, 28)

    def generate() -> Tensor:
        return generator(torch.randn(batch, 64, 1, 1))

    def critic_loss() -> Tensor:
        with torch.no_grad():
            fake = generate()
        mixed = truth.lerp(fake, torch.rand(batch, 1, 1, 1)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        return (critic(fake) - critic(truth)).mean() + 10 * (slope.flatten(1).norm(2, 1) - 1).square().mean()

    critic_step, generator_step = stepper(critic, critic_loss), stepper(generator, lambda: -critic(generate()).mean())

    def step() -> None:
        critic_step()
        generator_step()

    return step


def policy() -> Step:
    model, shapes = nn.Sequential(nn.Linear(2, 128), nn.ReLU(), nn.Linear(128, 2)), Shapes()

    def loss() -> Tensor:
        log_probabilities, costs, place, speed = [], [], 1.0, 0.0
        for _ in range(20 + shapes.below(80)):
            scores = model(torch.tensor([place, speed])).log_softmax(0)  # faster than torch.distributions
            action = int(scores.exp().multinomial(1))
            log_probabilities.append(scores[action])
            speed += 0.02 * (action - 0.5)
            place += speed
            costs.append(place * place)
        to_come = torch.tensor(costs).flip(0).cumsum(0).flip(0)
        return (torch.stack(log_probabilities) * (to_come - to_come.mean())).mean()

    return stepper(model, loss)


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int, alpha: float) -> None:
        super().__init__()
        self.base, self.scale = base, alpha / rank
        self.down, self.up = nn.Linear(base.in_features, rank, bias=False), nn.Linear(rank, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x) + self.up(self.scale * self.down(x))


def lora() -> Step:
    model, x, y = GPT(65, 64, 192, 6, 3).requires_grad_(False), torch.randint(65, (8, 64)), torch.randint(65, (8, 64))
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, Adapted(module, 8, 16))
    return stepper(model, lambda: token_loss(model(x), y))


if __name__ == "__main__":
    time_loop(vae, gan, policy, lora)
