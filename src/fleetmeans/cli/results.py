"""What a fit says of each row and each cluster, for the files that `fit` writes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..algorithms.result import Clustering
from ..io.labels import Assigned

_LABELS_AT_ONCE = 1 << 20


def assigned(
    parts: Any, result: Clustering, metric: str, top: int, as_table: bool, device: Any
) -> Iterator[Assigned]:
    from ..data.queries import Query
    from ..data.store import pieces_of

    if top == 1 and not as_table:
        for labels in pieces_of(result.labels, _LABELS_AT_ONCE):
            yield Assigned(None, labels[:, None], labels[:, None])
        return
    query = Query(result.centers, metric, top=top, device=device)
    for batch, (labels, squares) in result.as_assigned(query.of_parts(parts)):
        yield Assigned(batch.ids, labels, np.sqrt(squares))


def profile_of(parts: Any, result: Clustering, fitted: Any) -> Any:
    from ..data.profiles import profile_of_parts
    from ..data.queries import Query

    balanced = None if result.squares is None else (result.labels, result.squares)
    return profile_of_parts(parts, Query(fitted.centers, fitted.metric), balanced).table(fitted)
