"""Choosing the search that suits an algorithm, the centres and the memory limit."""

from ...kernels.arrays import BLOCK, ceil_div
from ...kernels.dense.panels import PANEL
from ..memory import allowance, keeps_lanes, suit_boxes, suit_lanes
from ..store import UNKEPT, Store
from .box_search import BoxSearch
from .elkan_search import ElkanSearch
from .encoded import Matrix, words_in_row
from .lane_search import LaneSearch
from .panels import PackedCenters
from .searches import (
    BatchSearch,
    Search,
    in_whole_vectors,
)
from .tile_search import TileSearch
from .trail import trail_bytes

# Measured on Zen 5. Packing rows into boxes costs about as much as this many centres do in lanes.
_LEAST_BOXED_ONCE, _WIDEST_BOXED_ONCE = 320, 6
_LEAST_BOXED_ROWS = 4096
_LEAST_TRAILED = 128  # With fewer rows for each centre, a trail costs more than it saves.


def single_search(matrix: Matrix, packed: PackedCenters) -> Search:
    is_narrow = matrix.width <= _WIDEST_BOXED_ONCE and matrix.n_rows >= _LEAST_BOXED_ROWS
    if is_narrow and len(packed.centers) >= _LEAST_BOXED_ONCE:
        return BoxSearch(matrix, packed.centers, once=True)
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
    if (
        suit_boxes(*centers.shape)
        and matrix.n_rows >= _LEAST_BOXED_ROWS
        and algorithm in ("auto", "lloyd")
    ):
        return BoxSearch(matrix, centers, store)
    if keeps_lanes(n_centers, matrix.width, matrix.values.itemsize) and algorithm != "yinyang":
        return LaneSearch(matrix, centers, algorithm != "lloyd", store)
    matrix.store_encoded()
    # A bound must cost much less to keep up than its group costs to score.
    worthwhile = max(32, 4 * words_in_row(matrix.encoding.frame))
    wanted = {"lloyd": 0, "hamerly": 1}.get(algorithm, min(ceil_div(n_centers, PANEL), worthwhile))
    column = 4 * ceil_div(matrix.n_rows, BLOCK) * BLOCK
    # Parts have no trail, as their searches last for one pass.
    may_trail = wanted > 0 and store is UNKEPT and matrix.n_rows >= _LEAST_TRAILED * n_centers
    size = wanted * column + may_trail * trail_bytes(centers)
    allowed = allowance(size, memory_limit)
    return TileSearch(
        matrix, packed, min(allowed // column, wanted), store, may_trail and allowed == size
    )
