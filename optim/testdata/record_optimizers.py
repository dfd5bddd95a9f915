"""Records PyTorch's optimizers and schedules for torch_test.go: python record_optimizers.py > torch.json"""

import json
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch import Tensor, optim
from torch.optim import lr_scheduler as schedules

Params = list[Tensor]
STEPS = 12
METRICS = [5.0, 4.0, 4.0, 4.5, 3.9999, 3.0, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5]


def start() -> Params:
    """Returns a tall and a wide matrix."""
    values = torch.sin(torch.arange(6, dtype=torch.float64) + 1)
    return [values.reshape(3, 2).clone().requires_grad_(), (values * 2).reshape(2, 3).requires_grad_()]


def loss_of(params: Params, batch: int) -> Tensor:
    a, b = params
    target = torch.cos(torch.arange(9, dtype=torch.float64) * (batch + 1)).reshape(3, 3)
    return (torch.tanh(a @ b) - target).square().sum() + 0.1 * a.square().sum() + 0.1 * b.square().sum()


def flat(params: Params) -> list[float]:
    return [float(v) for p in params for v in p.detach().flatten()]


def train(
    make: Callable[[Params], optim.Optimizer],
    schedule: Callable[[Any], Any] | None = None,
    clip: Callable[[Params], Any] | None = None,
    batches: int = 1,
) -> list[float]:
    params = start()
    opt = make(params)
    scheduler = schedule(opt) if schedule else None
    for step in range(STEPS):
        opt.zero_grad()
        for batch in range(batches):
            torch.autograd.backward(loss_of(params, step * batches + batch) / batches)
        if clip:
            clip(params)
        opt.step()
        if isinstance(scheduler, schedules.ReduceLROnPlateau):
            scheduler.step(METRICS[step])
        elif scheduler and step + 1 < STEPS:
            scheduler.step()
    return flat(params)


def muon(momentum: float = 0.95, weight_decay: float = 0.1) -> list[float]:
    """Runs Muon without its rounding to bfloat16."""
    with mock.patch.object(Tensor, "bfloat16", Tensor.clone):
        return train(lambda p: optim.Muon(p, 0.1, momentum=momentum, weight_decay=weight_decay))


def lbfgs(lr: float, max_iter: int, history_size: int = 100, line_search_fn: str | None = None) -> list[float]:
    params = start()
    opt: Any = optim.LBFGS(params, lr, max_iter, history_size=history_size, line_search_fn=line_search_fn)

    def closure() -> Tensor:
        opt.zero_grad()
        loss = loss_of(params, 0)
        torch.autograd.backward(loss)
        return loss.detach()

    for _ in range(3):
        opt.step(closure)
    return flat(params)


def sgd(params: Params) -> optim.Optimizer:
    return optim.SGD(params, 0.1, momentum=0.9)


def groups(params: Params) -> optim.Optimizer:
    return optim.AdamW([{"params": params[:1]}, {"params": params[1:], "lr": 0.03, "weight_decay": 0}], 0.1)


def warm_cosine(opt: optim.Optimizer) -> schedules.LRScheduler:
    return schedules.SequentialLR(opt, [schedules.LinearLR(opt, 0.25, total_iters=3), schedules.CosineAnnealingLR(opt, 9)], [3])


def average() -> list[float]:
    params = start()
    opt, model = sgd(params), torch.nn.ParameterList(params)
    averaged = optim.swa_utils.AveragedModel(model, multi_avg_fn=optim.swa_utils.get_ema_multi_avg_fn(0.75))
    for step in range(STEPS):
        opt.zero_grad()
        torch.autograd.backward(loss_of(params, step))
        opt.step()
        averaged.update_parameters(model)
    return flat(list(averaged.parameters()))


CASES = {
    "SGD": train(sgd),
    "Nesterov": train(lambda p: optim.SGD(p, 0.1, momentum=0.8, nesterov=True, weight_decay=0.1)),
    "Adam": train(lambda p: optim.Adam(p, 0.1)),
    "AdamW": train(lambda p: optim.AdamW(p, 0.1)),
    "RMSprop": train(lambda p: optim.RMSprop(p, 0.01)),
    "RMSprop/centered": train(lambda p: optim.RMSprop(p, 0.01, centered=True)),
    "RMSprop/all": train(lambda p: optim.RMSprop(p, 0.01, alpha=0.9, eps=0.1, weight_decay=0.1, momentum=0.5, centered=True)),
    "Adagrad": train(lambda p: optim.Adagrad(p, 0.1)),
    "Adagrad/all": train(lambda p: optim.Adagrad(p, 0.1, weight_decay=0.1, eps=0.1)),
    "Muon": muon(),
    "Muon/all": muon(momentum=0.5, weight_decay=0),
    "groups": train(groups, lambda o: schedules.StepLR(o, 5, 0.5), lambda p: torch.nn.utils.clip_grad_norm_(p, 2)),
    "ClipNorm": train(sgd, clip=lambda p: torch.nn.utils.clip_grad_norm_(p, 3)),
    "ClipValue": train(sgd, clip=lambda p: torch.nn.utils.clip_grad_value_(p, 0.5)),
    "Accumulate": train(sgd, lambda o: schedules.StepLR(o, 5, 0.5), lambda p: torch.nn.utils.clip_grad_norm_(p, 1), batches=3),
    "StepDecay": train(sgd, lambda o: schedules.StepLR(o, 5, 0.5)),
    "Cosine": train(sgd, lambda o: schedules.CosineAnnealingLR(o, STEPS, 0.01)),
    "WarmUp": train(sgd, lambda o: schedules.LinearLR(o, 0.25, total_iters=5)),
    "Then": train(sgd, warm_cosine),
    "chained": train(sgd, lambda o: schedules.ChainedScheduler([schedules.LinearLR(o, 0.25), schedules.ExponentialLR(o, 0.9)])),
    "OneCycle/SGD": train(sgd, lambda o: schedules.OneCycleLR(o, 0.1, STEPS)),
    "OneCycle/AdamW": train(lambda p: optim.AdamW(p, 0.1), lambda o: schedules.OneCycleLR(o, 0.1, STEPS)),
    "Plateau": train(sgd, lambda o: schedules.ReduceLROnPlateau(o, patience=2)),
    "Plateau/all": train(sgd, lambda o: schedules.ReduceLROnPlateau(o, "max", 0.5, 1, 0.01, cooldown=1, min_lr=0.02)),
    "Average": average(),
    "LBFGS": lbfgs(0.5, max_iter=5, history_size=4),
    "LBFGS/wolfe": lbfgs(1, max_iter=6, line_search_fn="strong_wolfe"),
    "LBFGS/short": lbfgs(0.01, max_iter=8, line_search_fn="strong_wolfe"),
    "LBFGS/long": lbfgs(30, max_iter=8, line_search_fn="strong_wolfe"),
}

print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(values)}" for name, values in CASES.items()) + "\n}")
