"""Rows in parts: all in memory, streamed from files, or held by the workers of a cluster."""
