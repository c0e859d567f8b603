"""Every case, by the table of the docs that it belongs to."""

from . import codebooks, dense, processes, robust, text

SUITES = {**dense.SUITES, **processes.SUITES, **text.SUITES, **codebooks.SUITES, **robust.SUITES}
CASES = {case.name: case for cases in SUITES.values() for case in cases}
