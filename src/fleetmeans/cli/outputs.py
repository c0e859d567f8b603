"""The options that write the user's table back, and a profile of the clusters."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from ..io.tables.writing import check_table_name
from .groups import Group


class Tables(NamedTuple):
    output: Path | None
    column: str
    profile: Path | None

    @property
    def paths(self) -> dict[str, Path | None]:
        return {"output": self.output, "profile": self.profile}

    def appender(self, reader: Any) -> Any:
        if self.output is None:
            return None
        from ..data.reading.writing_back import appender_for

        return appender_for(reader, self.output, self.column)


def _tables(
    output: Annotated[
        Path | None, typer.Option(help="Write the input table with each row's cluster added.")
    ] = None,
    output_column: Annotated[
        str | None, typer.Option(help="The added column's name.  [default: cluster]")
    ] = None,
    profile: Annotated[
        Path | None, typer.Option(help="Write a CSV with each cluster's size, and means or terms.")
    ] = None,
) -> Tables:
    if output_column is not None and output is None:
        raise typer.BadParameter("it needs --output.", param_hint="--output-column")
    if profile:
        check_table_name(profile)
    return Tables(output, "cluster" if output_column is None else output_column, profile)


WrittenTables = Annotated[Tables, Group(_tables)]
