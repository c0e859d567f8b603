"""What the algorithms ask of rows. Labels and bounds stay behind this interface.

Rows and centres that cross it are a NumPy array or a CSR array.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from .workers import Workers


class Work(NamedTuple):
    """What one or more passes took."""

    algorithm: str
    n_moved: int
    n_scored: int  # distances between a row and a centre that were computed in any precision
    n_read: int  # rows whose values were read, and not only their codes

    def joined(self, other: "Work") -> "Work":
        moved, scored = self.n_moved + other.n_moved, self.n_scored + other.n_scored
        return Work(self.algorithm, moved, scored, self.n_read + other.n_read)


NO_WORK = Work("", 0, 0, 0)


class Far(NamedTuple):
    """Rows of positive weight that are off their centres, by falling square and then number."""

    rows: np.ndarray
    squares: np.ndarray
    labels: np.ndarray

    def shifted(self, first: int) -> "Far":
        return self._replace(rows=self.rows + first)

    def joined(self, other: "Far", count: int) -> "Far":
        both = Far(*map(np.concatenate, zip(self, other, strict=True)))
        order = np.lexsort((both.rows, -both.squares))[:count]
        return Far(*(part[order] for part in both))


class Census(NamedTuple):
    """What a pass that labels every row finds."""

    inertia: float
    sizes: np.ndarray
    weights: np.ndarray  # above 0 for a cluster with a row that could move its centre
    n_scored: int = 0

    def joined(self, other: "Census") -> "Census":
        return Census(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class Partition(Protocol):
    """The state of one run: centres, labels, bounds and sums."""

    work: Work  # of all passes so far

    def assign(self) -> int:
        """Give each row its nearest centre. Return how many labels changed."""

    def empty_clusters(self) -> np.ndarray:
        """The clusters with no row of positive weight."""

    def farthest_rows(self, count: int) -> Far:
        """Up to `count` of them."""

    def update(self, far: Far | None, clusters: np.ndarray) -> tuple[float, float]:
        """Move centres to their means, counting each `far` row in the matching cluster.

        Returns the inertia before the move, and the sum of the centres' squared shifts.
        """

    def stay(self) -> float:
        """In place of `update`, leave the centres where they are. Return the inertia."""

    def finish(self) -> tuple[Any, Any, Census]:
        """Round the centres to the result's dtype. Return them, their labels and their census."""

    def snapshot(self) -> dict[str, Any]:
        """Between iterations on rows in parts: `centers`, and all else that the run depends on."""

    def resume(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot. The partition must be new, and made from its centres."""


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

    def resume(self, squares: np.ndarray, n_seeds: int) -> None:
        """In place of `start`, go on from the squared distances to seeds that were found before."""

    def offer(self, pool: np.ndarray) -> None:
        """Name the rows from which the next seeds will come."""

    def add_best(self, trials: list[int]) -> int:
        """Of these places in the pool, add the first that lowers inertia most, and return it."""


class Rows(Protocol):
    """Weighted rows, prepared once and shared by all restarts."""

    n_rows: int
    width: int
    dtype: np.dtype  # of the centres in a result
    spherical: bool

    def mean_variance(self) -> float:
        """The mean of the columns' variances, without weights."""

    def partition(self, centers: Any, algorithm: str) -> Partition: ...


class HeldRows(Rows, Protocol):
    """Rows that are one array in this process."""

    values: Any  # as the user gave them
    weights: np.ndarray | None
    workers: Workers

    def take(self, rows: np.ndarray) -> Any:
        """The given rows as float64, at unit length if `spherical`."""

    def seed_distances(self, n_trials: int, chosen: bool) -> SeedDistances:
        """May raise the number of trials, unless the user has `chosen` it."""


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
