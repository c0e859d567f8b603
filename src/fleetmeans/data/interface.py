"""What the algorithms ask of rows. Labels and bounds stay behind this interface.

Rows and centres that cross it are a NumPy array or a CSR array.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np


class Partition(Protocol):
    """The state of one run: centres, labels, bounds and sums."""

    algorithm: str
    n_scored: int  # distances between a row and a centre that were computed in any precision

    def assign(self) -> int:
        """Give each row its nearest centre. Return how many labels changed."""

    def empty_clusters(self) -> np.ndarray:
        """The clusters with no row of positive weight."""

    def farthest_rows(self, count: int) -> np.ndarray:
        """Up to `count` rows of positive weight that are off their centres, farthest first."""

    def update(self, rows: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
        """Move centres to their means, counting each of `rows` in the matching cluster.

        Returns the inertia before the move, and the sum of the centres' squared shifts.
        """

    def stay(self) -> float:
        """In place of `update`, leave the centres where they are. Return the inertia."""

    def finish(self) -> tuple[Any, np.ndarray, float]:
        """Round the centres to the result's dtype. Return them, their labels and their inertia."""


class SeedDistances(Protocol):
    """Each row's squared distance to the nearest of a growing set of seeds, which are rows."""

    squares: np.ndarray
    n_trials: int  # for each seed
    n_first_trials: int
    largest_pool: int

    def draw(self, uniforms: np.ndarray) -> np.ndarray | None:
        """Rows drawn in proportion to weight times `squares`; None if that is zero for all."""

    def start(self, trials: np.ndarray) -> int:
        """Take one of these rows as the first seed, and return it. Until then every square is 1."""

    def offer(self, pool: np.ndarray) -> None:
        """Name the rows from which the next seeds will come."""

    def add_best(self, trials: list[int]) -> int:
        """Of these places in the pool, add the first that lowers inertia most, and return it."""


class Rows(Protocol):
    """Weighted rows, prepared once and shared by all restarts."""

    values: Any  # as the user gave them
    n_rows: int
    width: int
    dtype: np.dtype  # of the centres in a result
    weights: np.ndarray | None
    spherical: bool

    def take(self, rows: np.ndarray) -> Any:
        """The given rows as float64, at unit length if `spherical`."""

    def subset(self, rows: np.ndarray, weights: np.ndarray) -> "Rows":
        """The given rows with new weights."""

    def mean_variance(self) -> float:
        """The mean of the columns' variances, without weights."""

    def nearest(self, centers: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre and squared distance."""

    def seed_distances(self, n_trials: int, chosen: bool) -> SeedDistances:
        """May raise the number of trials, unless the user has `chosen` it."""

    def partition(self, centers: Any, algorithm: str, memory_limit: int | None) -> Partition: ...


class Lesson(NamedTuple):
    """What each row of some batches met. A row with no direction has a negative label."""

    labels: np.ndarray
    squares: np.ndarray  # to its centre, before that moved; for sparse rows, a close upper bound
    runners_up: np.ndarray  # a close lower bound on the squared distance to any other centre


class Learner(Protocol):
    """Centres that are each the weighted mean of the rows that they have been given."""

    # A mass may be set to 0, after which the centre is replaced by its next rows. Before the first
    # batch it may be set to 1, so that the seed counts as a row.
    masses: np.ndarray

    def learn(self, values: Any, batches: np.ndarray, weights: np.ndarray) -> Lesson:
        """Give batches of rows to their nearest centres in turn, checking those rows.

        `batches` holds row numbers and has shape (steps, batch size); `weights` is as long as it is
        large. After each batch, centres are projected if there is an L1 radius.
        """

    def give(
        self, values: Any, clusters: np.ndarray, weights: np.ndarray, are_means: bool = False
    ) -> None:
        """Give each row of `values` to the matching cluster, as one batch.

        Rows that `are_means` are not scaled to length 1, whatever the metric.
        """

    def mean_lengths(self, clusters: np.ndarray) -> np.ndarray:
        """What these centres must be multiplied by to give their means: 1 but by cosine."""

    def centers(self, clusters: np.ndarray) -> Any:
        """A float64 copy of these centres."""

    def steps_at_once(self, batch_size: int) -> int:
        """How many batches make a call of `learn` worth its overhead."""


class Finder(Protocol):
    """A model's centres, prepared for queries. `X` is checked but for its values."""

    width: int

    def labels(self, X: Any, n_threads: int | None) -> np.ndarray: ...

    def nearest(self, X: Any, top: int, n_threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The `top` nearest centres and their squared distances, each of shape (rows, top)."""

    def distances(self, X: Any, n_threads: int | None) -> np.ndarray:
        """From each row to each centre."""
