"""The share of a file's rows that one reader takes, as two fractions."""

Span = tuple[float, float]
WHOLE: Span = (0.0, 1.0)


def rows_in(span: Span, n_rows: int) -> range:
    return range(round(span[0] * n_rows), round(span[1] * n_rows))


def has_middle(span: Span) -> bool:
    """A file that cannot be cut goes to whoever has its middle."""
    return span[0] <= 0.5 < span[1]
