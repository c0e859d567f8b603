"""Runs fleetmeans beside its peers, and rewrites the tables of `docs/benchmarks.md`."""

import argparse
import json
import subprocess
import sys
from fnmatch import fnmatch

from . import report
from .case import US, peer_environment
from .suites import SUITES


def run_case(case, quick):
    environment = peer_environment() | case.environment
    # The quick mode runs only the first peer, which each case lists as its usual fastest.
    names = list(case.contenders)[: 2 if quick else None]
    assert names[0] == US
    results = {}
    for name in names:
        command = [
            sys.executable,
            "-m",
            "benchmarks.contender",
            case.name,
            name,
            "1" if quick else "5",
        ]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{name} failed on {case.name}.")
        results[name] = json.loads(done.stdout.splitlines()[-1])
    return results


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="suites or cases to run, such as 'lloyd-*'")
    parser.add_argument("--quick", action="store_true", help="two minutes' worth, for tuning")
    parser.add_argument("--list", action="store_true", help="name the suites and cases")
    parser.add_argument("--write", action="store_true", help="put whole suites' tables in the docs")
    arguments = parser.parse_args()
    for suite, cases in SUITES.items():
        chosen = [
            case
            for case in cases
            if any(p == suite or fnmatch(case.name, p) for p in arguments.patterns or "*")
            and (case.quick or arguments.patterns or not arguments.quick)
        ]
        if arguments.list:
            print(f"{suite}: {' '.join(case.name for case in chosen)}")
            continue
        rows = []
        for case in chosen:
            rows.append(report.row(case, run_case(case, arguments.quick)))
            print(rows[-1], flush=True)
        if arguments.write and chosen == cases and not arguments.quick:
            report.write_table(suite, rows)


main()
