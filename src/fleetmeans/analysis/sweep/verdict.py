"""Which k to recommend, and whether the data clearly shows it.

At a true k, the last cluster that was added gained far more than any further one does, and no two
clusters are halves of one. The silhouette and the other usual scores always have a best k, even
for noise, and it tends to the least k as columns are added. So they are shown, and not consulted.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

_ROUNDING = 1e-12
# Clarity is the separation plus this times the logarithm of the sharpness. Uniform noise comes
# nearest to passing: the quarters of a square score 4.3, and the halves of a line 4.5. These
# constants were set on simulated blobs, topics and noise of 1 to 100 columns and 60 to 3,000 rows.
_SHARPNESS_WEIGHT = 0.6
_CLEAR, _MORE_FOR_TWO, _MORE_FOR_FEW_ROWS = 4.3, 0.3, 4.0
# Any yes-or-no column splits rows cleanly in two, so that split must also beat the next.
_SHARPNESS_FOR_TWO = 1.3
_LIKELY_SHORTFALL, _LIKELY_SHARPNESS = 0.45, 2.0
# Where clusters are still distinct beyond the largest k, only so sharp an elbow is believed.
_STILL_DISTINCT, _CERTAIN_SHARPNESS = 4.5, 3.0
# Past a certain elbow, a k needs one of these: one common word splits a topic quite cleanly.
_FINER_SHARPNESS, _FINER_MARGIN = 1.6, 1.0
_FEW_ROWS = 5


class Verdict(NamedTuple):
    best_k: int
    clear_ks: list[int]
    elbow_k: int
    sentence: str


@dataclass
class Evidence:
    """For each k that was fitted, in order from 1."""

    ks: np.ndarray
    inertias: np.ndarray
    separations: np.ndarray
    counts: list[np.ndarray]

    @cached_property
    def sharpness(self) -> np.ndarray:
        """What the kth cluster gains, over the most that a later one does."""
        gains = np.r_[np.nan, np.where(np.diff(self.ks) == 1, -np.diff(self.inertias), np.nan)]
        later = np.r_[np.fmax.accumulate(gains[:0:-1])[::-1], np.nan]
        later[:-1][np.isnan(gains[1:])] = np.nan
        least = max(_ROUNDING * self.inertias[0], np.finfo(float).tiny)
        return np.maximum(gains, 0) / np.maximum(later, least)

    @cached_property
    def n_outlying(self) -> np.ndarray:
        """How many clusters hold so few rows that they are outliers, and not a group."""
        return np.array([(each < min(_FEW_ROWS, each.mean() / 2)).sum() for each in self.counts])

    @cached_property
    def margins(self) -> np.ndarray:
        """By how much each k's clarity is above what noise reaches."""
        n_rows = self.counts[0].sum()
        needed = _CLEAR + _MORE_FOR_TWO * (self.ks == 2) + _MORE_FOR_FEW_ROWS / np.sqrt(n_rows)
        clarity = self.separations + _SHARPNESS_WEIGHT * np.log(np.maximum(self.sharpness, 1))
        is_grouping = (self.ks - self.n_outlying > 1) & (2 * self.ks <= n_rows)
        is_sharp = self.sharpness >= np.where(self.ks == 2, _SHARPNESS_FOR_TWO, 1)
        is_judged = is_grouping & is_sharp & ~np.isnan(clarity)
        return np.where(is_judged, clarity - needed, -np.inf)

    def elbow(self, asked: list[int]) -> int:
        """Satopää and others' Kneedle (2011), on the curve from k = 1."""
        ks, inertias = self.ks[self.ks <= asked[-1]], self.inertias[self.ks <= asked[-1]]
        below = np.interp(ks, ks[[0, -1]], inertias[[0, -1]]) - inertias
        return int(ks[np.where(np.isin(ks, asked) & (ks > 1), below, -np.inf).argmax()])

    def verdict(self, asked: list[int]) -> Verdict:
        is_next = (self.ks == asked[-1] + 1) & (self.n_outlying == 0)
        goes_on = bool((self.separations[is_next] >= _STILL_DISTINCT).any())
        margins, elbow = np.where(np.isin(self.ks, asked), self.margins, -np.inf), self.elbow(asked)
        is_clear = (margins >= 0) & (self.sharpness >= (_CERTAIN_SHARPNESS if goes_on else 1))
        if (is_certain := is_clear & (self.sharpness >= _CERTAIN_SHARPNESS)).any():
            is_finer = self.ks > self.ks[is_certain][-1]
            is_clear &= (
                ~is_finer | (self.sharpness >= _FINER_SHARPNESS) | (margins >= _FINER_MARGIN)
            )
        if is_clear.any():
            best, sentence = self._finest(is_clear)
        else:
            is_likely = (margins > -_LIKELY_SHORTFALL) & (self.sharpness >= _LIKELY_SHARPNESS)
            best, role = elbow, "the elbow of the curve"
            if is_likely.any():
                best, role = int(self.ks[is_likely][margins[is_likely].argmax()]), "the likeliest"
            tried = f"among those tried, from {asked[0]} to {asked[-1]}"
            sentence = f"The data shows no clear k {tried}: k={best} is only {role}."
        if goes_on:
            sentence += f" Clusters are still distinct at k={asked[-1] + 1}, so try larger k."
        return Verdict(best, self.ks[is_clear].tolist(), elbow, sentence)

    def _finest(self, is_clear: np.ndarray) -> tuple[int, str]:
        """The clear k with the most groups. One that only sets more outliers apart is no better."""
        at = np.where(is_clear, self.ks - self.n_outlying, 0).argmax()
        best, sentence = int(self.ks[at]), f"The data clearly shows k={self.ks[at]}."
        coarser = self.ks[is_clear & (self.ks < best) & (self.sharpness >= _CERTAIN_SHARPNESS)]
        if len(coarser):
            sentence += f" Its clusters form larger groups at k={', '.join(map(str, coarser))}."
        if self.n_outlying[at]:
            sentence += f" Outliers take {self.n_outlying[at]} of the {best} clusters."
        return best, sentence
