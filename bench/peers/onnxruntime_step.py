"""Times ONNX Runtime, fully optimised, on a folder with model.onnx and input_N.npy, and prints a line of JSON."""

import argparse
import os
from pathlib import Path

import numpy as np
import onnxruntime
from timing import print_timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(args.folder / "model.onnx", options, ["CPUExecutionProvider"])
    inputs = {arg.name: np.load(args.folder / f"input_{i}.npy") for i, arg in enumerate(session.get_inputs())}

    print_timing("onnxruntime", [], args.folder.name, lambda _: session.run(None, inputs), args.seconds)


if __name__ == "__main__":
    main()
