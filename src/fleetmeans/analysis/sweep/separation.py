"""How far apart the two least distinct clusters are, along the line between their centres.

This is Ashman's D: the gap over the root mean square of the two standard deviations. Unlike the
silhouette it does not fade as columns of noise are added. Halves of a Gaussian score 2.65, and
halves of a uniform distribution 3.46.
"""

import numpy as np

from ...data.spread import Spread
from .scores import Sample, members_of

# A cluster with few rows in the sample borrows this many rows' worth of the typical variance.
_PRIOR_ROWS = 4


def separation(
    sample: Sample, distances: np.ndarray, labels: np.ndarray, gaps: np.ndarray, spread: Spread
) -> float:
    """`distances` are from the sample's rows to the centres, and `gaps` between the centres."""
    k, apart = len(gaps), ~np.eye(len(gaps), dtype=bool)
    if k < 2 or not spread.counts.all() or not gaps[apart].all():
        return np.nan
    squares, mean_squares = np.square(distances), spread.squares / spread.weights
    if sample.metric == "cosine":
        # Scaling a short mean to length 1 magnifies its noise, so go back to the means.
        lengths = np.maximum(1 - mean_squares / 2, 1e-9)
        squares = np.square(1 - lengths) + lengths * squares
        gaps = np.hypot(lengths - lengths[:, None], np.sqrt(lengths * lengths[:, None]) * gaps)
        mean_squares = mean_squares * (1 + lengths) / 2
    gaps = np.where(apart, gaps, 1)
    # How far each row lies from its own centre towards each other one.
    own = squares[np.arange(len(labels)), labels][:, None]
    offsets = (own - squares) / (2 * gaps[labels]) + gaps[labels] / 2
    counts, weights = np.bincount(labels, minlength=k), np.bincount(labels, sample.weights, k)
    members = members_of(labels, sample.weights / weights[labels], k)
    scatters = members @ np.square(offsets - (members @ offsets)[labels]) * counts[:, None]
    freedom = np.maximum(counts - 1, 0)[:, None]
    typical = (scatters * apart).sum() / max(freedom.sum() * (k - 1), 1)
    variances = (scatters + _PRIOR_ROWS * typical) / (freedom + _PRIOR_ROWS)
    # The means of few rows in many columns are apart by chance alone. That much is taken off.
    chance = mean_squares / np.maximum(spread.counts - 1, 1)
    true_gaps = np.maximum(gaps - (chance + chance[:, None]) / gaps, 0)
    widths = np.maximum(np.sqrt((variances + variances.T) / 2), 1e-6 * gaps)
    return float((true_gaps / widths)[apart].min())
