"""The parts of the page that are about single clusters and rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .charts import colour
from .examples import Examples
from .findings import Findings
from .markup import Markup, counted, joined, number, percent, tag, user_text
from .traits import Trait, Traits

# These keep the page under a megabyte, however many clusters there are.
_MOST_LISTED, _MOST_CARDS = 1000, 48
_FULL_BAR = 2  # standard deviations


class Clusters:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._sizes = findings, findings.profile.sizes
        self.by_size = np.argsort(-self._sizes, kind="stable")
        self._listed = self.by_size[:_MOST_LISTED].tolist()
        self.with_cards = [at for at in self._listed[:_MOST_CARDS] if self._sizes[at]]
        self._traits = Traits(findings)
        self._of = {cluster: self._traits.of_cluster(cluster) for cluster in self._listed}
        self.documents: dict[int, str] = {}  # by row number

    def shown_rows(self) -> np.ndarray:
        found = self._findings
        wanted = [(found.farthest, 0)]
        wanted += [(each, at) for each in (found.typical, found.outlying) for at in self.with_cards]
        numbers = [each.rows.numbers[each.of(group)] for each, group in wanted if each.rows]
        return np.unique(np.concatenate([np.empty(0, np.int64), *numbers]))

    def describe(self, cluster: int) -> str:
        return f"Cluster {cluster}: {counted(self._sizes[cluster], 'row')}"

    def _name(self, cluster: int) -> Markup:
        link = f"#cluster-{cluster}" if cluster in self.with_cards else None
        name = tag("a", cluster, href=link) if link else cluster
        return tag("td.w", tag(f"i.key.{colour(cluster)}"), name)

    def table(self) -> Markup:
        profile, n_clusters = self._findings.profile, self._findings.n_clusters
        rows = (
            tag(
                "tr",
                self._name(at),
                tag("td.n", f"{self._sizes[at]:,}"),
                tag("td.n", percent(self._sizes[at] / self._findings.n_rows)),
                tag("td.n", number(profile.distances[at] / weight, 3) if weight else "–"),
                tag("td", self._in_brief(self._of[at])),
            )
            for at, weight in zip(self._listed, profile.weights[self._listed], strict=True)
        )
        head = _head("Cluster", "Rows", "Share", "Mean distance", "What sets it apart")
        which = "All clusters"
        if n_clusters > _MOST_LISTED:
            which = f"The {_MOST_LISTED:,} largest of the {n_clusters:,} clusters"
        rule = "An arrow says whether the cluster's mean is above or below that of all rows."
        if self._traits.are_terms:
            kind = "terms" if self._findings.fitted.columns.coded.is_text else "columns"
            rule = f"Listed are the {kind} whose mean weight most exceeds that in the other rows."
        return joined(
            tag("h2", "Clusters"),
            tag("p.soft", f"{which}, from the largest. {rule}"),
            tag("div.card.scroll", tag("table", head, tag("tbody", rows)), id="clusters"),
        )

    def _in_brief(self, traits: list[Trait]) -> Iterator[Any]:
        for place, trait in enumerate(traits[: 6 if self._traits.are_terms else 3]):
            yield ", " if place else ""
            yield user_text(trait.name, 32)
            yield "" if self._traits.are_terms else "\u00a0↑" if trait.gap > 0 else "\u00a0↓"

    def cards(self) -> Markup:
        rule = "Typical rows are nearest to the centre, and outlying ones farthest."
        if not self._traits.are_terms:
            rule = (
                f"A bar is the gap between the means, up to {_FULL_BAR} standard deviations. {rule}"
            )
        if len(self.with_cards) < np.count_nonzero(self._sizes):
            rule = f"The {len(self.with_cards)} largest. {rule}"
        cards = tag("div.cards", map(self._card, self.with_cards))
        return joined(tag("h2", "Each cluster"), tag("p.soft", rule), cards)

    def _card(self, cluster: int) -> Markup:
        size, found = self._sizes[cluster], self._findings
        share = tag("span.soft", f" · {counted(size, 'row')}, {percent(size / found.n_rows)}")
        parts: list[Any] = [tag("h3", tag("i.key"), f"Cluster {cluster}", share)]
        if not (traits := self._of[cluster]):
            parts.append(tag("p.soft", "Nothing sets it apart from the other rows."))
        else:
            parts.append(_terms(traits) if self._traits.are_terms else _columns(traits))
        seen: set[int] = set()
        for title, examples in (("Typical", found.typical), ("Outlying", found.outlying)):
            if (rows := examples.rows) is None:
                continue
            places = [at for at in examples.of(cluster) if rows.numbers[at] not in seen]
            seen.update(rows.numbers[places].tolist())
            items = [
                tag(
                    "li",
                    tag("b", _row_name(rows, at)),
                    tag("span.soft", f" at distance {number(np.sqrt(rows.squares[at]), 3)}"),
                    tag("div", self._contents(examples, at)),
                )
                for at in places
            ]
            parts += [tag("h4", title), tag(f"ul.{title.lower()}", items)] if items else []
        return tag(f"section.card.{colour(cluster)}", parts, id=f"cluster-{cluster}")

    def _contents(self, examples: Examples, at: int) -> Markup:
        rows = examples.rows
        assert rows is not None
        if (text := self.documents.get(int(rows.numbers[at]))) is not None:
            return user_text(text, 200)
        is_outlying = examples is not self._findings.typical
        traits = self._traits.of_row(rows.values[at : at + 1], rows.labels[at], is_outlying)
        return joined(
            (
                ", " if place else "",
                user_text(trait.name, 32),
                "" if self._traits.are_terms or trait.is_share else f" {number(trait.value)}",
            )
            for place, trait in enumerate(traits)
        )

    def farthest(self) -> Markup:
        examples = self._findings.farthest
        if (rows := examples.rows) is None:
            return joined()
        lines = (
            tag(
                "tr",
                self._name(int(rows.labels[at])),
                tag("td.w", _row_name(rows, at)),
                tag("td.n", number(np.sqrt(rows.squares[at]))),
                tag("td", self._contents(examples, at)),
            )
            for at in examples.of(0)
        )
        last = "Document" if self.documents else "Where it strays most" * bool(rows.values.shape[1])
        head = tag(
            "tr", tag("th", "Cluster"), tag("th", "Row"), tag("th.n", "Distance"), tag("th", last)
        )
        return joined(
            tag("h2", "Farthest rows"),
            tag("p.soft", "Those that their clusters fit worst. Rows are numbered from 0."),
            tag(
                "div.card.scroll",
                tag("table", tag("thead", head), tag("tbody", lines)),
                id="farthest",
            ),
        )


def _head(first: str, *others: str) -> Markup:
    numbers = (tag("th.n", name) for name in others[:-1])
    return tag("thead", tag("tr", tag("th", first), numbers, tag("th", others[-1])))


def _row_name(rows: Any, at: int) -> Any:
    return f"row {rows.numbers[at]}" if rows.ids[at] is None else user_text(rows.ids[at], 40)


def _terms(traits: list[Trait]) -> Markup:
    return tag(
        "div",
        (
            tag("span.term", user_text(each.name), style=f"--weight:{0.1 + 0.3 * each.gap:.0%}")
            for each in traits
        ),
    )


def _columns(traits: list[Trait]) -> Markup:
    def line(trait: Trait) -> Markup:
        width = f"width:{min(abs(trait.gap) / _FULL_BAR, 1) / 2:.0%}"
        bar = tag("i.below" if trait.gap < 0 else "i", style=width)
        here, usual = map(percent, trait[1:3]) if trait.is_share else _told_apart(trait)
        gap = tag("span.gap", bar, title=f"{trait.gap:+.2f} standard deviations")
        cells = tag("td", user_text(trait.name)), tag("td.n", here), tag("td.n.soft", usual)
        return tag("tr", cells, tag("td", gap))

    return tag("table", _head("Mean", "Here", "All rows", ""), tag("tbody", map(line, traits)))


def _told_apart(trait: Trait) -> tuple[str, str]:
    """With enough digits to differ, as two latitudes need; and a mean of about 0 as 0."""
    gap = abs(trait.value - trait.usual)
    values = [0.0 if abs(value) < 1e-6 * gap else value for value in (trait.value, trait.usual)]
    digits = int(np.clip(np.log10(max(map(abs, values)) / gap) + 3, 3, 12)) if gap else 3
    return number(values[0], digits), number(values[1], digits)
