"""Sparse rows in memory, on the CPU. Rows are never made dense."""
