"""Results as Markdown."""

import contextlib
import platform
import re
from importlib import metadata
from pathlib import Path

import joblib

from .case import US

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
_HEADER = (
    "| Work | fleetmeans | Fastest peer | Ratio | Objective against it | Other peers | Remarks |\n"
    "|---|---|---|---|---|---|---|"
)
_PACKAGES = "numpy numba scikit-learn scikit-learn-intelex faiss-cpu superkmeans dask-ml"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size or unit == "µs":
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def _excess(result, other):
    return f"{result['objective'] / other['objective'] - 1:+.3%}" if "objective" in result else ""


def row(case, results):
    ours = results[US]
    peers = {name: r for name, r in results.items() if name != US and "seconds" in r}
    remarks = [ours.get("remark", "")]
    remarks += [f"{name} was not available" for name, r in results.items() if "unavailable" in r]
    comparable = [name for name in peers if name not in case.approximate]
    versus = ["", "", ""]
    if comparable:
        name = min(comparable, key=lambda name: peers[name]["seconds"])
        best = peers.pop(name)
        ratio = best["seconds"] / ours["seconds"]
        versus = [f"{name} {duration(best['seconds'])}", f"**{ratio:.1f}×**", _excess(ours, best)]
    others = ", ".join(
        f"{name} {duration(r['seconds'])}" + (f" ({_excess(r, ours)})" if "objective" in r else "")
        for name, r in peers.items()
    )
    cells = [
        case.title,
        duration(ours["seconds"]),
        *versus,
        others,
        "; ".join(filter(None, remarks)),
    ]
    return f"| {' | '.join(cells)} |"


def machine():
    from llvmlite.binding import get_host_cpu_name

    from fleetmeans.kernels.processor import CURRENT

    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES.split():
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    cores = f"{joblib.cpu_count()} cores of `{get_host_cpu_name()}` ({CURRENT.name} kernel)"
    return f"Measured on {cores}, with {', '.join(versions)}."


def write_section(name, text):
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, count = marked.subn(
        lambda m: f"{m[1]}{text}\n\n{machine()}\n{m[2]}", PAGE.read_text("utf-8")
    )
    if count != 1:
        raise SystemExit(f"{PAGE} has no section marked {name}.")
    PAGE.write_text(page, "utf-8")


def write_table(suite, rows):
    write_section(suite, "\n".join([_HEADER, *rows]))


def publish(name, text, figure, write):
    """Print a table and save its plot: in the docs if `write`, and else in the current folder."""
    path = (PAGE.parent if write else Path()) / f"{name}.png"
    figure.savefig(path, dpi=80)
    print(f"{text}\nThe plot is {path}.")
    if write:
        write_section(name, text)
