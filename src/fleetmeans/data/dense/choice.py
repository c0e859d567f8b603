"""Choosing the search that suits an algorithm, the centres and the memory limit."""

from ...kernels.arrays import BLOCK, ceil_div
from ...kernels.dense.panels import PANEL
from ..memory import allowance, suit_lanes
from ..store import UNKEPT, Store
from .elkan_search import ElkanSearch
from .encoded import Matrix, words_in_row
from .lane_search import LaneSearch
from .line_search import LineSearch
from .panels import PackedCenters
from .searches import (
    BatchSearch,
    Search,
    in_whole_vectors,
)
from .tile_search import TileSearch

# From this many centres in one column, bisection beats scoring them all in lanes.
_LEAST_BISECTED = 256


def _suit_line(n_clusters: int, width: int) -> bool:
    return width == 1 and n_clusters >= _LEAST_BISECTED


def single_search(matrix: Matrix, packed: PackedCenters) -> Search:
    if _suit_line(*packed.centers.shape):
        return LineSearch(matrix, packed.centers)
    if suit_lanes(*packed.centers.shape):
        return LaneSearch(matrix, packed.centers, bounded=False, once=True)
    return TileSearch(matrix, packed, 0)


def batch_search(matrix: Matrix, packed: PackedCenters) -> BatchSearch:
    if suit_lanes(*packed.centers.shape):
        return LaneSearch(matrix, packed.centers, bounded=False)
    return TileSearch(matrix, packed, 0)


def choose_search(
    matrix: Matrix,
    packed: PackedCenters,
    algorithm: str,
    memory_limit: int | None = None,
    store: Store = UNKEPT,
) -> Search:
    """The search for an algorithm. Where its bounds do not fit, coarser ones that do."""
    centers, n_centers = packed.centers, len(packed.centers)
    if algorithm == "elkan":
        table = 4 * matrix.n_rows * in_whole_vectors(n_centers)
        if allowance(table, memory_limit) == table:
            return ElkanSearch(matrix, centers, store)
    if _suit_line(*centers.shape) and algorithm in ("auto", "lloyd"):
        return LineSearch(matrix, centers, store)
    if suit_lanes(*centers.shape) and algorithm != "yinyang":
        return LaneSearch(matrix, centers, algorithm != "lloyd", store)
    matrix.store_encoded()
    # A bound must cost much less to keep up than its group costs to score.
    worthwhile = max(32, 4 * words_in_row(matrix.encoding.frame))
    wanted = {"lloyd": 0, "hamerly": 1}.get(algorithm, min(ceil_div(n_centers, PANEL), worthwhile))
    column = 4 * ceil_div(matrix.n_rows, BLOCK) * BLOCK
    return TileSearch(matrix, packed, allowance(wanted * column, memory_limit) // column, store)
