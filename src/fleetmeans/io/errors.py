"""Warning of odd input, and saying which file bad input is in."""

import contextlib
from collections.abc import Callable, Iterator

Tell = Callable[[str], None]  # gives the user a warning


class FileError(ValueError):
    """It already says which file it is about, or it is about none."""


@contextlib.contextmanager
def naming_file(name: object) -> Iterator[None]:
    """Put a name, unless it is None, before the errors that have none."""
    try:
        yield
    except ValueError as error:
        if name is None or isinstance(error, (FileError, TypeError)):
            raise
        raise FileError(f"{name}: {error}") from error
