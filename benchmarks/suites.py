"""Every case, by the table of the docs that it belongs to."""

from . import codebooks, dense, processes, tables, text

SUITES = {**dense.SUITES, **processes.SUITES, **text.SUITES, **codebooks.SUITES, **tables.SUITES}
CASES = {case.name: case for cases in SUITES.values() for case in cases}
