"""The model, assignment and mapping files of sofia-kmeans. `docs/sofia.md` describes them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from .atomic import Writer
from .svmlight import TokenError, finite_number


def read_centers(path: Path) -> Any:
    """A model's centres as a `csr_array`, because the file is mostly zeros."""
    centers: list[Any] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                center = _parse_center(line.encode())
            except TokenError as error:
                raise ValueError(f"{path}, line {number}: {error}") from error
            if len(center) == 0:
                continue
            if centers and len(center) != centers[0].shape[1]:
                raise ValueError(
                    f"{path}, line {number}: it has {len(center)} values, "
                    f"but the first centre has {centers[0].shape[1]}."
                )
            centers.append(sparse.csr_array(center[None]))
    if not centers:
        raise ValueError(f"{path} has no centres.")
    return sparse.vstack(centers, format="csr")


def _parse_center(line: bytes) -> np.ndarray:
    if line.isspace():
        return np.empty(0)
    try:
        center = np.loadtxt([line], comments=None, ndmin=1)
        if np.isfinite(center).all():
            return center
    except ValueError:
        pass
    wrong = next((token for token in line.split() if finite_number(token) is None), line)
    raise TokenError(wrong, "is not a finite number")


def centers_writer(centers: Any, width: int) -> Writer:
    """Each centre as `width` numbers, with the digits that read back to the same float64."""
    rows = sparse.csr_array(centers)
    rows.sum_duplicates()

    def write(file: BinaryIO) -> None:
        for start, stop in zip(rows.indptr[:-1], rows.indptr[1:], strict=True):
            gaps = np.diff(rows.indices[start:stop], prepend=-1, append=width) - 1
            template = "%r ".join(["0 " * gap for gap in gaps.tolist()])
            line = template % tuple(rows.data[start:stop].tolist())
            file.write(line[:-1].encode() + b"\n")

    return write


def assignments_writer(clusters: np.ndarray, labels: np.ndarray) -> Writer:
    pairs = zip(clusters.tolist(), _label_texts(labels), strict=True)
    return lambda file: file.writelines(b"%d\t%b\n" % pair for pair in pairs)


def mapping_writer(
    blocks: Iterable[np.ndarray], labels: np.ndarray, comments: list[bytes]
) -> Writer:
    """`blocks` hold the rows in order, with a column for each centre."""

    def write(file: BinaryIO) -> None:
        ends = zip(_label_texts(labels), comments, strict=True)
        for block in blocks:
            pairs = b"".join(b"%d:%%.9g " % (center + 1) for center in range(block.shape[1]))
            template = b"%b " + pairs + b"%b\n"
            for values, (label, comment) in zip(block.tolist(), ends, strict=False):
                file.write(template % (label, *values, comment))

    return write


def _label_texts(labels: np.ndarray) -> list[bytes]:
    """Every digit is kept, because a label is often a document's number."""
    distinct, places = np.unique(labels, return_inverse=True)
    texts = [repr(label).removesuffix(".0").encode() for label in distinct.tolist()]
    return [texts[place] for place in places.tolist()]
