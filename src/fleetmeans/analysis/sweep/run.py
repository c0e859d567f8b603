"""A whole sweep over k, on rows that are ready."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from ...algorithms.progress import SILENT, Progress
from ...algorithms.result import Clustering
from ...algorithms.settings import ExactSettings, check_enough_rows
from ...data.parts.labelling import Labelling
from ...data.parts.parts import Parts
from ...data.room import check_room
from .choice import KChoice
from .fits import Fitter
from .request import DEFAULT_KS, SAMPLE_SIZE, checked_request
from .scores import calinski_harabasz
from .silhouette import silhouettes
from .verdict import Evidence


def sweep(
    parts: Parts,
    settings: ExactSettings,
    ks: Iterable[int] | None = None,
    sample_size: int = SAMPLE_SIZE,
    progress: Progress = SILENT,
) -> KChoice:
    """Fit and score each k, and recommend one. `settings.n_clusters` is not used."""
    asked, n_rows = checked_request(settings, ks, sample_size), len(parts)
    if ks is None:
        asked = [k for k in DEFAULT_KS if k <= max(n_rows // 2, 2)]
    check_enough_rows(n_rows, asked[-1])
    # An elbow shows only against its neighbours, so they are fitted too.
    beside = {1, asked[-1] + 2, *(k + step for k in asked for step in (-1, 0, 1))}
    tables = 64 * asked[-1] * (asked[-1] + min(int(sample_size), n_rows))
    check_room(parts, tables, f"Scoring k={asked[-1]:,}", "choose among smaller k")
    fitter = Fitter(parts, settings, int(sample_size))
    fits = fitter.fits(sorted(k for k in beside if 1 <= k <= n_rows), progress)
    evidence = Evidence(
        np.array(list(fits)),
        np.array([fit.result.inertia for fit in fits.values()]),
        np.array([fit.separation for fit in fits.values()]),
        [fit.spread.counts for fit in fits.values()],
    )
    shown, total = [fits[k] for k in asked], fits[1].spread
    is_shown = np.isin(evidence.ks, asked)
    means, errors = np.array(silhouettes(fitter.sample, [fit.sample_labels for fit in shown])).T
    table = {
        "k": asked,
        "inertia": evidence.inertias[is_shown],
        "silhouette": means,
        "silhouette_error": errors,
        "calinski_harabasz": [calinski_harabasz(total, fit.spread) for fit in shown],
        "davies_bouldin": [fit.davies_bouldin for fit in shown],
        "sharpness": evidence.sharpness[is_shown],
        "separation": evidence.separations[is_shown],
        "smallest": [int(fit.spread.counts.min()) for fit in shown],
    }
    verdict = evidence.verdict(asked)
    return KChoice(
        *verdict,
        {name: np.array(column) for name, column in table.items()},
        len(fitter.sample.weights),
        n_rows,
        {k: fits[k].result.centers for k in asked},
        fits[verdict.best_k].result,
    )


def labelled_best(parts: Parts, choice: KChoice, metric: str) -> Clustering:
    """The sweep keeps no labels, which would take memory for every k."""
    labelling = Labelling(parts, choice.best.centers, metric)
    return dataclasses.replace(
        choice.best, sizes=labelling.census().sizes, labels=labelling.labels()
    )
