"""Times one contender on one case, in a process of its own, and prints the result as JSON."""

import json
import statistics
import sys
import time
import warnings

from .case import US, SelfTimed, Unavailable
from .suites import CASES


def measure(case, name, budget):
    data = case.load()
    job = case.contenders[name](data)
    times, results = [], {}

    def run(seed):
        began = time.perf_counter()
        result = job(seed)
        seconds = time.perf_counter() - began
        is_timed = isinstance(result, SelfTimed)
        times.append(result.seconds if is_timed else seconds)
        results[seed] = result.result if is_timed else result
        return seconds

    spent = run(0)
    if spent < budget or name == US:  # Short enough for loading code to matter: a warm-up.
        times.clear()
        spent = 0
    while len(times) < case.seeds or (spent < budget and len(times) < 2000):
        spent += run(len(times) % case.seeds)
    outcome = {"seconds": statistics.median(times), "runs": len(times)}
    if case.objective:
        outcome["objective"] = statistics.mean(case.objective(data, r) for r in results.values())
    if case.audit and name == US:
        outcome["remark"] = case.audit(data, results[0])
    return outcome


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        answer = measure(CASES[sys.argv[1]], sys.argv[2], float(sys.argv[3]))
    except (ImportError, Unavailable) as error:
        answer = {"unavailable": str(error)}
    print("\n" + json.dumps(answer))
