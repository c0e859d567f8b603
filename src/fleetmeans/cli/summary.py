"""What `fit` prints when it is done."""

from pathlib import Path

from ..algorithms.result import Clustering
from .common import report
from .counting import Count
from .farthest import FarthestList
from .methods import robust_course


def summarise(
    shape: tuple[int, int],
    result: Clustering,
    seconds: float,
    outputs: dict[str, Path | None],
    as_json: bool,
    count: Count,
    farthest: FarthestList,
) -> None:
    n_clusters, details = result.centers.shape[0], result.details
    if "n_steps_" in details:
        shown = {name: details[f"{name}_"] for name in ("schedule", "batch_size", "n_steps")}
        course = f"{shown['n_steps']:,} steps of {shown['batch_size']:,} rows"
    elif "n_remote_" in details:
        shown, course = robust_course(result.n_iter, result.converged, details)
    else:
        shown = {name: details[f"{name}_"] for name in ("algorithm", "skipped_share", "bytes_read")}
        course = (
            f"{result.n_iter} iterations{'' if result.converged else ', not yet converged'}; "
            f"{shown['skipped_share']:.0%} of distances skipped"
        )
    summary = {
        "n_rows": shape[0],
        "n_columns": shape[1],
        "n_clusters": n_clusters,
        "inertia": result.inertia,
        "n_iter": result.n_iter,
        "converged": result.converged,
        "imbalance": result.attributes().get("imbalance_"),
        **shown,
        "seconds": seconds,
        **outputs,
    }
    inertia = "Estimated inertia" if result.labels is None else "Inertia"
    sentence = (
        f"Clustered {shape[0]:,} rows of {shape[1]:,} columns into {n_clusters:,} clusters "
        f"in {seconds:.2f} s.\n{inertia} {result.inertia:.8g} after {course}."
    )
    if not any(outputs.values()):
        sentence += "\nNothing was saved: add --model or --labels to keep the result."
    summary |= count.summary | farthest.summary
    report(summary, count.sentence + sentence + farthest.sentence, as_json)
