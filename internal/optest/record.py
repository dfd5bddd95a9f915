"""Answers the questions of record.go, one JSON line each, with PyTorch's results and gradients."""

import base64
import json
import math
import sys
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

Json = dict[str, Any]


def decode(array: Json) -> torch.Tensor:
    dtype = getattr(torch, array["DType"])
    data = np.frombuffer(base64.b64decode(array["Data"]), "<f8" if dtype.is_floating_point else "<i8")
    return torch.tensor(data).to(dtype).reshape(array["Shape"])


def encode(x: torch.Tensor) -> Json:
    wide = x.detach().to(torch.float64 if x.is_floating_point() else torch.int64)
    data = base64.b64encode(wide.numpy().tobytes()).decode()
    return {"DType": str(x.dtype).removeprefix("torch."), "Shape": list(x.shape), "Data": data}


def answer(question: Json) -> list[torch.Tensor]:
    x = [decode(array) for array in question["Inputs"]]
    varied = [x[i].requires_grad_() for i in question["Places"]]
    torch.manual_seed(0)
    result = eval(question["Torch"], {"torch": torch, "F": F, "math": math, "x": x})
    ys = [result] if isinstance(result, torch.Tensor) else list(result)
    if not varied:
        return ys
    weighted = zip([y for y in ys if y.is_floating_point()], question["Weights"], strict=True)
    loss = torch.stack([(y * decode(w)).sum().double() for y, w in weighted]).sum()
    return ys + list(torch.autograd.grad(loss, varied, materialize_grads=True))


def main() -> int:
    torch.set_num_threads(1)
    status = 0
    for line in sys.stdin:
        question = json.loads(line)
        try:
            print(json.dumps([encode(y) for y in answer(question)]))
        except Exception as error:  # noqa: BLE001 - every faulty row is reported in one run
            print(f"{question['Name']}: {error!r}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
