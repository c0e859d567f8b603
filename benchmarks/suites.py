"""Every case, by the table of the docs that it belongs to."""

from . import codebooks, dense, duplicates, processes, robust, streaming, tables, text

_MODULES = dense, processes, text, codebooks, streaming, tables, robust, duplicates
SUITES = {name: cases for module in _MODULES for name, cases in module.SUITES.items()}
CASES = {case.name: case for cases in SUITES.values() for case in cases}
