"""Times every cell of the grid, and lists them from the worst ratio to the best."""

import argparse
import json
import statistics
import subprocess
import sys

from .. import datasets, report
from ..case import US, peer_environment
from .cells import cells
from .jobs import contenders_for

_KEPT = datasets.CACHE / "grid-peers.json"


def timed(name, chosen):
    environment = peer_environment()
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.grid.jobs", name],
        input=json.dumps(chosen), env=environment, stdout=subprocess.PIPE, text=True, check=True,
    )  # fmt: skip
    lines = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("seconds ")]
    return {f"{name}: {cell}": json.loads(line) for cell, line in zip(chosen, lines, strict=True)}


def median_times(wanted, n_rounds):
    """Contenders take turns, so that a slow minute on a shared machine does not fall on one."""
    rounds = [
        {key: time for name, own in wanted.items() for key, time in timed(name, own).items()}
        for _ in range(n_rounds)
    ]
    found = {key: [times[key] for times in rounds] for key in rounds[0]}
    return {key: None if None in each else statistics.median(each) for key, each in found.items()}


def summary(results):
    slow = [ratio for ratio, *_, seconds in results if seconds > 1]
    lines = [
        f"Of {len(results)} cells, {sum(ratio < 1 for ratio, *_ in results)} are slower than their "
        f"fastest peer, and the geometric mean of the ratios is "
        f"{statistics.geometric_mean(ratio for ratio, *_ in results):.1f}×."
    ]
    if slow:
        lines.append(
            f"On the {len(slow)} where that peer takes over a second, the mean is "
            f"**{statistics.geometric_mean(slow):.1f}×** and the least ratio {min(slow):.1f}×."
        )
    return "\n".join(lines)


def table(results):
    rows = [
        f"| {cell} | {report.duration(ours)} | {peer} {report.duration(theirs)} | {ratio:.1f}× |"
        for ratio, cell, ours, peer, theirs in results
    ]
    return "\n".join(["| Cell | fleetmeans | Fastest peer | Ratio |", "|---|---|---|---|", *rows])


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.grid", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cells that name one of these")
    parser.add_argument("--cells", type=int, default=80)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep-peers", action="store_true", help="reuse their times, for tuning")
    parser.add_argument("--write", action="store_true", help="put the result in the docs")
    arguments = parser.parse_args()
    chosen = cells(arguments.cells, arguments.seed)
    chosen = [cell for cell in chosen if any(word in str(cell) for word in arguments.words or [""])]
    times = json.loads(_KEPT.read_text()) if arguments.keep_peers and _KEPT.exists() else {}
    wanted = {}
    for cell in chosen:
        for name in contenders_for(cell):
            if name == US or f"{name}: {cell}" not in times:
                wanted.setdefault(name, []).append(cell)
    times |= median_times(wanted, arguments.rounds)
    _KEPT.write_text(json.dumps(times))
    results = []
    for cell in chosen:
        ours, *others = ((times[f"{name}: {cell}"], name) for name in contenders_for(cell))
        theirs, peer = min(each for each in others if each[0] is not None)
        results.append((theirs / ours[0], str(cell), ours[0], peer, theirs))
    results.sort()
    print(f"{table(results)}\n\n{summary(results)}")
    if arguments.write and not (arguments.words or arguments.keep_peers):
        report.write_section("grid", f"{summary(results)} The five worst:\n\n{table(results[:5])}")


main()
