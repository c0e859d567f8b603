"""Options that several commands share, each group declared once as a function's parameters."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, NamedTuple


class Group(NamedTuple):
    """In `Annotated`, makes a command's parameter the result of a function of options."""

    function: Callable[..., Any]


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as Typer should see it: with each group's options in place of the group."""
    shown: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        marks = typing.get_args(parameter.annotation)
        if group := next((mark for mark in marks if isinstance(mark, Group)), None):
            own = inspect.signature(group.function).parameters
            groups[name] = group.function, list(own)
            shown += own.values()
        else:
            shown.append(parameter)

    @functools.wraps(command)
    def run(**options: Any) -> Any:
        made = {
            name: function(**{each: options.pop(each) for each in names})
            for name, (function, names) in groups.items()
        }
        return command(**options, **made)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run
