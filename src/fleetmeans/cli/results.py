"""The files that `fit` writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..algorithms.result import Clustering
from ..io.atomic import Writer
from ..io.labels import Assigned, centers_writer, labels_writer
from ..io.model import is_plain
from ..io.tables.writing import is_table, table_writer
from .common import warn
from .outputs import Tables

_LABELS_AT_ONCE = 1 << 20


class Finished:
    """A fit whose rows can still be visited."""

    def __init__(self, reader: Any, parts: Any, result: Clustering, settings: Any) -> None:
        from ..data.preparing.fitted import Fitted

        self.reader, self.parts, self.result, self._settings = reader, parts, result, settings
        preparation = result.preparation
        metric = preparation.metric(settings.metric) if preparation else settings.metric
        self.fitted = Fitted(
            result.centers, metric, reader.columns, preparation, is_plain(settings.estimator)
        )

    def assigned(self, top: int = 1, with_distances: bool = True) -> Iterator[Assigned]:
        from ..data.queries import Query
        from ..data.store import pieces_of

        result = self.result
        if top == 1 and not with_distances:
            for labels in pieces_of(result.labels, _LABELS_AT_ONCE):
                yield Assigned(None, labels[:, None], labels[:, None])
            return
        query = Query(result.centers, self.fitted.metric, top=top, device=self._settings.device)
        for batch, (labels, squares) in result.as_assigned(query.of_parts(self.parts)):
            yield Assigned(batch.ids, labels, np.sqrt(squares))

    def model(self) -> Any:
        from ..data.preparing.storing import model_of

        settings, result = self._settings, self.result
        parameters = settings.storable() | {"n_clusters": result.centers.shape[0]}  # for -k auto
        attributes = result.attributes() | self.reader.columns.attributes()
        return model_of(settings.estimator, parameters, attributes, result.preparation)

    def profile(self) -> Any:
        from ..data.profiles import profile_of_parts
        from ..data.queries import Query

        result, query = self.result, Query(self.fitted.centers, self.fitted.metric)
        balanced = None if result.squares is None else (result.labels, result.squares)
        return profile_of_parts(self.parts, query, balanced).table(self.fitted)


class Wanted(NamedTuple):
    model: Path | None
    labels: Path | None
    top: int
    centers: Path | None
    page: Path | None
    tables: Tables

    @property
    def paths(self) -> dict[str, Path | None]:
        own = {"model": self.model, "labels": self.labels, "centers": self.centers}
        return own | {"report": self.page} | self.tables.paths

    @property
    def shows_ids(self) -> bool:
        return bool(self.page or (self.labels and is_table(self.labels)))

    def writers(self, fit: Finished, appender: Any) -> dict[Path, Writer]:
        from ..data.checks import as_dense

        writers: dict[Path, Writer] = {}
        if self.model:
            writers[self.model] = fit.model().write
        if self.centers:
            dense = as_dense(fit.fitted.in_user_units(fit.result.centers))
            writers[self.centers] = centers_writer(self.centers, dense, fit.fitted.names)
        if self.labels:
            runs = fit.assigned(self.top, is_table(self.labels))
            writers[self.labels] = labels_writer(self.labels, runs, "distance", warn)
        if self.tables.output:
            writers[self.tables.output] = appender.writer(lambda: fit.result.labels)
        if self.tables.profile:
            writers[self.tables.profile] = table_writer(self.tables.profile, [fit.profile()], warn)
        if self.page:
            from ..analysis.reporting.inputs import page_writer, report_of_fit

            page = report_of_fit(fit.fitted, fit.result, fit.parts, fit.reader)
            writers[self.page] = page_writer(page)
        return writers
