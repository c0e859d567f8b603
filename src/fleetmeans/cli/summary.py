"""What `fit` prints when it is done."""

from pathlib import Path
from typing import Any

from ..algorithms.result import Clustering
from .common import print_summary
from .counting import Count
from .farthest import FarthestList


def summarise(
    shape: tuple[int, int],
    result: Clustering,
    seconds: float,
    outputs: dict[str, Path | None],
    as_json: bool,
    count: Count,
    farthest: FarthestList,
) -> None:
    n_clusters, (shown, course) = result.centers.shape[0], _course_of(result)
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
    print_summary(summary, count.sentence + sentence + farthest.sentence, as_json)


def _course_of(result: Clustering) -> tuple[dict[str, Any], str]:
    """What the summary and its sentence say of how the fit went."""

    def details(*names: str) -> dict[str, Any]:
        return {name: result.details[f"{name}_"] for name in names if f"{name}_" in result.details}

    if shown := details("schedule", "batch_size", "n_steps"):
        return shown, f"{shown['n_steps']:,} steps of {shown['batch_size']:,} rows"
    course = f"{result.n_iter} iteration{'s' * (result.n_iter != 1)}"
    course += "" if result.converged else ", not yet converged"
    if shown := details("algorithm", "skipped_share", "bytes_read"):
        return shown, f"{course}; {shown['skipped_share']:.0%} of distances skipped"
    shown = details("medoid_indices", "n_sampled", "n_remote")
    if "medoid_indices" in shown:
        shown["medoid_indices"] = shown["medoid_indices"].tolist()
    if shown.get("n_sampled"):
        course += f" on a random sample of {shown['n_sampled']:,} rows (see --sample-size)"
    if shown["n_remote"]:
        course += f"; no centre was put on the {shown['n_remote']:,} remote rows"
    return shown, course
