"""The option that lists the rows farthest from their centres."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

from ..data.farthest import FarthestRows
from ..io.labels import Assigned
from .groups import Group


class FarthestList:
    """With a `count` of 0, it keeps and says nothing."""

    def __init__(self, count: int) -> None:
        self.count, self._kept = count, FarthestRows(count)

    def watching(self, runs: Iterable[Assigned]) -> Iterator[Assigned]:
        """The same runs, whose scores must be distances."""
        for run in runs:
            if self.count:
                self._kept.add(run.ids, run.labels[:, 0], run.scores[:, 0])
            yield run

    def watch(self, runs: Iterable[Assigned]) -> None:
        for _ in self.watching(runs if self.count else ()):
            pass

    @property
    def summary(self) -> dict[str, Any]:
        return {"farthest": self._records()} if self.count else {}

    @property
    def sentence(self) -> str:
        if not self.count:
            return ""
        records = self._records()
        columns = [[name, *(_shown(each[name]) for each in records)] for name in records[0]]
        widths = [max(map(len, column)) for column in columns]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True))
        return "\n\nFarthest from their centres, with rows counted from 0:\n" + "\n".join(lines)

    def _records(self) -> list[dict[str, Any]]:
        rows, labels, distances, ids = self._kept.found()
        columns = {"row": rows.tolist(), "id": ids, "cluster": labels.tolist()}
        known = {name: column for name, column in columns.items() if column is not None}
        known["distance"] = distances.tolist()
        return [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]


def _shown(cell: Any) -> str:
    """An id is the user's text, which must not steer the terminal."""
    text = f"{cell:.8g}" if isinstance(cell, float) else str(cell)
    return text if text.isprintable() else repr(text)


def _farthest(
    farthest: Annotated[
        int, typer.Option(min=0, metavar="N", help="List the N rows farthest from their centres.")
    ] = 0,
) -> FarthestList:
    return FarthestList(farthest)


Listing = Annotated[FarthestList, Group(_farthest)]
