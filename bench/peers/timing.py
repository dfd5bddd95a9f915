"""Times a step in the same way for each peer that is written in Python."""

import json
import resource
import statistics
import time
from collections.abc import Callable

WARM_UP_STEPS = MIN_STEPS = 5


def print_timing(peer: str, options: list[str], workload: str, step: Callable[[int], object], seconds: float) -> None:
    """Warms step up, times it for some seconds, and prints a line of JSON."""

    def milliseconds(i: int) -> float:
        start = time.perf_counter()
        step(i)
        return 1e3 * (time.perf_counter() - start)

    warm_up = [milliseconds(i) for i in range(WARM_UP_STEPS)]
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < MIN_STEPS or time.perf_counter() < deadline:
        times.append(milliseconds(len(times)))
    print(json.dumps({
        "peer": peer,
        "options": options,
        "workload": workload,
        "step_ms": round(statistics.median(times), 5),
        "first_step_ms": round(warm_up[0], 1),
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }))
