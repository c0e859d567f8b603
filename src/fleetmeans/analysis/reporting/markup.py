"""Building HTML so that any string which was not made here is escaped."""

import html
import re
from collections.abc import Iterable
from typing import Any

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Markup(str):
    """A string that is already HTML. Whatever is done to it gives a plain one."""


def joined(*children: Any) -> Markup:
    return Markup("".join(map(_markup_of, children)))


def _markup_of(child: Any) -> str:
    if isinstance(child, Markup):
        return child
    if isinstance(child, Iterable) and not isinstance(child, str):
        return joined(*child)
    return "" if child is None else html.escape(_UNPRINTABLE.sub(" ", str(child)))


def tag(name: str, *children: Any, **attributes: Any) -> Markup:
    """`name` may end in classes, as `td.number` does. In attributes' names, `_` is `-`."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes) or None}
    written = "".join(
        f' {key.replace("_", "-")}="{_markup_of(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{joined(*children)}</{name}>")


def user_text(text: Any, most: int = 60) -> Markup:
    """The user's text, cut short, and kept from changing the direction of what is around it."""
    text = str(text)
    return tag("bdi", text if len(text) <= most else text[: most - 1] + "…")


def number(value: float, digits: int = 4) -> str:
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
