"""Times PyTorch on the expressions that torch.go sends, and answers each with a line of JSON."""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

Json = dict[str, Any]


def receive(array: Json) -> Tensor:
    values = np.empty(math.prod(array["Shape"]), np.float64)
    sys.stdin.buffer.readinto(values)  # type: ignore[union-attr]
    return torch.from_numpy(values).to(getattr(torch, array["DType"]), copy=True).reshape(array["Shape"])


def time_call(call: Callable[[], object], seconds: float, windows: int) -> float:
    call()
    means = []
    for _ in range(windows):
        start, calls = time.perf_counter(), 0
        while calls == 0 or time.perf_counter() - start < seconds / windows:
            batch = calls // 2 + 1
            for _ in range(batch):
                call()
            calls += batch
        means.append((time.perf_counter() - start) / calls)
    return statistics.median(means)


def flops(call: Callable[[], object]) -> int:
    with FlopCounterMode(display=False) as counter:
        call()
    return int(counter.get_total_flops())


def answer(question: Json) -> Json:
    x = [receive(array) for array in question["Inputs"]]
    forward = eval("lambda: " + question["Torch"], {"torch": torch, "F": F, "math": math, "x": x})
    budget = question["Seconds"], question["Windows"]

    def results() -> list[Tensor]:
        y = forward()
        return [y] if isinstance(y, Tensor) else list(y)

    def is_view(y: Tensor) -> bool:
        return any(y.untyped_storage().data_ptr() == operand.untyped_storage().data_ptr() for operand in x)

    def stored() -> list[Tensor]:
        return [y.clone(memory_format=torch.contiguous_format) for y in results()]

    views = all(is_view(y) for y in results())
    times = {"Forward": time_call(forward, *budget), "ForwardFLOPs": flops(forward)}
    times["Stored"] = time_call(stored, *budget) if views else times["Forward"]
    varied = [x[i].requires_grad_() for i in question["Places"]]
    if not varied:
        return times
    weights = [torch.rand(y.shape, dtype=y.dtype) for y in results() if y.requires_grad]

    def backward() -> None:
        for operand in varied:
            operand.grad = None
        torch.autograd.backward([y for y in (stored() if views else results()) if y.requires_grad], weights)

    return times | {"Backward": time_call(backward, *budget), "BackwardFLOPs": flops(backward)}


if __name__ == "__main__":
    while line := sys.stdin.buffer.readline():
        print(json.dumps(answer(json.loads(line))), flush=True)
