"""Prints, as JSON, what PyTorch's layers compute in float64, for torch_test.go. From this folder:

    python record_layers.py > torch.json
"""

import json
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Call = Callable[[Any, Tensor], Tensor]
LENGTHS = [2, 4, 1]


def direct(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x)


def outputs(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x)[0]


def ragged(layer: nn.RNNBase, x: Tensor) -> Tensor:
    """Runs sequences of unequal lengths from a state made of x, and joins all the results."""
    hidden = x[:, :, :2].transpose(0, 1)
    packed = nn.utils.rnn.pack_padded_sequence(x, torch.tensor(LENGTHS), batch_first=True, enforce_sorted=False)
    y, last = layer(packed, (hidden, -hidden) if isinstance(layer, nn.LSTM) else hidden)
    results = [nn.utils.rnn.pad_packed_sequence(y, batch_first=True)[0], *(last if isinstance(last, tuple) else [last])]
    return torch.cat([r.flatten() for r in results])


def attend(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x, x, x)[0]


def attend_causally(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x, x, x, attn_mask=torch.ones(3, 3).triu(1).bool())[0]


def attend_across(layer: nn.Module, x: Tensor) -> Tensor:
    return layer(x[:, :2], x, x * x, key_padding_mask=torch.tensor([[False, True, False], [False, False, True]]))[0]


def parallel(layers: nn.Sequential, x: Tensor) -> Tensor:
    return torch.cat([layer(piece) for layer, piece in zip(layers, x.unbind(1))], -1)


def residual(layer: nn.ModuleDict, x: Tensor) -> Tensor:
    return layer["body"](x) + layer["skip"](x)


def tied() -> nn.Module:
    first, second = nn.Linear(3, 3), nn.Linear(3, 3)
    second.weight = first.weight
    return nn.Sequential(first, nn.Tanh(), second)


def cases() -> dict[str, tuple[nn.Module, tuple[int, ...], Call]]:
    rows, line, image, volume, words = (2, 3), (2, 2, 5), (2, 2, 3, 4), (1, 2, 3, 2, 3), (3, 4, 3)
    plain: dict[str, tuple[nn.Module, tuple[int, ...]]] = {
        "Linear": (nn.Linear(3, 2), rows),
        "Conv1D": (nn.Conv1d(2, 4, 2, dilation=2, groups=2), line),
        "Conv2D": (nn.Conv2d(2, 3, (2, 3), 2, 1), image),
        "Conv3D": (nn.Conv3d(2, 1, 2, bias=False), volume),
        "ConvTranspose1D": (nn.ConvTranspose1d(2, 4, 3, 2, 1, 1, groups=2), line),
        "ConvTranspose2D": (nn.ConvTranspose2d(2, 1, 2, (2, 1)), image),
        "ConvTranspose3D": (nn.ConvTranspose3d(2, 3, 2, padding=(1, 0, 1), bias=False), volume),
        "BatchNorm/1D": (nn.BatchNorm1d(3), (4, 3)),
        "BatchNorm/2D": (nn.BatchNorm2d(2), image),
        "BatchNorm/evaluating": (nn.BatchNorm3d(2).eval(), volume),
        "LayerNorm": (nn.LayerNorm([2, 5]), line),
        "RMSNorm": (nn.RMSNorm(3), rows),
        "GroupNorm": (nn.GroupNorm(2, 4), words),
        "InstanceNorm": (nn.InstanceNorm1d(2), line),
        "InstanceNorm/affine": (nn.InstanceNorm2d(2, affine=True), image),
        "MaxPool": (nn.MaxPool2d(2, ceil_mode=True), image),
        "AvgPool": (nn.AvgPool1d(3, 2, 1), line),
        "AdaptiveAvgPool": (nn.AdaptiveAvgPool2d((2, 3)), image),
        "AdaptiveMaxPool": (nn.AdaptiveMaxPool1d(3), line),
        "Upsample/nearest": (nn.Upsample(scale_factor=2), line),
        "Upsample/bilinear": (nn.Upsample(scale_factor=(2, 1.5), mode="bilinear"), (1, 1, 2, 3)),
        "Flatten": (nn.Flatten(), line),
        "Dropout/evaluating": (nn.Dropout().eval(), rows),
        "DropoutChannels/evaluating": (nn.Dropout1d().eval(), line),
        "PReLU": (nn.PReLU(2), line),
        "LeakyReLU": (nn.LeakyReLU(0.2), rows),
        "ELU": (nn.ELU(0.5), rows),
        "Softmax": (nn.Softmax(0), rows),
        "LogSoftmax": (nn.LogSoftmax(-1), rows),
        "GELUTanh": (nn.GELU("tanh"), rows),
        "Tied": (tied(), rows),
    }
    for name in "Identity ReLU ReLU6 GELU SiLU SELU Mish Hardswish Softplus Sigmoid Tanh".split():
        plain[name] = getattr(nn, name)(), rows
    deep: dict[str, Any] = {"num_layers": 2, "bidirectional": True, "batch_first": True}
    return {name: (layer, shape, direct) for name, (layer, shape) in plain.items()} | {
        "Embedding": (nn.Embedding(2, 3), rows, lambda layer, x: layer((x > 0).long()) * x[..., None]),
        "RNN": (nn.RNN(3, 2, batch_first=True), words, outputs),
        "RNN/relu": (nn.RNN(3, 2, nonlinearity="relu", batch_first=True), words, outputs),
        "RNN/ragged": (nn.RNN(3, 2, **deep), words, ragged),
        "GRU": (nn.GRU(3, 2, batch_first=True), words, outputs),
        "GRU/no bias": (nn.GRU(3, 2, 2, bias=False, batch_first=True), words, outputs),
        "GRU/ragged": (nn.GRU(3, 2, **deep), words, ragged),
        "LSTM": (nn.LSTM(3, 2, batch_first=True), words, outputs),
        "LSTM/bidirectional": (nn.LSTM(3, 2, bidirectional=True, batch_first=True), words, outputs),
        "LSTM/ragged": (nn.LSTM(3, 2, **deep), words, ragged),
        "Attention": (nn.MultiheadAttention(4, 2, batch_first=True), (2, 3, 4), attend),
        "Attention/causal": (nn.MultiheadAttention(4, 2, batch_first=True), (2, 3, 4), attend_causally),
        "Attention/across": (nn.MultiheadAttention(4, 2, batch_first=True), (2, 3, 4), attend_across),
        "Parallel": (nn.Sequential(nn.Linear(5, 1), nn.Linear(5, 3)), line, parallel),
        "Residual": (nn.ModuleDict({"body": nn.Linear(3, 2), "skip": nn.Linear(3, 2)}), rows, residual),
    }


def coarse(*shape: int) -> Tensor:
    """Returns random values in [-2, 2) that take few digits."""
    return torch.randint(-2000, 2000, shape).double() / 1000


def array(x: Tensor) -> dict[str, object]:
    return {"shape": list(x.shape), "values": [round(v, 11) for v in x.flatten().tolist()]}


def record(layer: nn.Module, shape: tuple[int, ...], call: Call) -> dict[str, object]:
    params, buffers = dict(layer.double().named_parameters()), dict(layer.named_buffers())
    for p in params.values():
        p.data = coarse(*p.shape) / 2
    for b in buffers.values():
        b += coarse(*b.shape).abs().to(b.dtype)
    state = {name: array(v) for name, v in (params | buffers).items()}
    x = coarse(*shape).requires_grad_()
    y = call(layer, x)
    dy = coarse(*y.shape)
    grads = dict(zip(["x", *params], torch.autograd.grad(y, [x, *params.values()], dy)))
    results = {"y": y} | {"gradient of " + name: grad for name, grad in grads.items()} | buffers
    return {
        "training": layer.training, "state": state, "x": array(x), "dy": array(dy),
        "results": {name: array(v) for name, v in results.items()},
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    lines = (f"{json.dumps(name)}:{json.dumps(record(*case), separators=(',', ':'))}" for name, case in cases().items())
    print("{\n" + ",\n".join(lines) + "\n}")
