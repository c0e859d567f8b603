"""Choosing k, describing clusters, and the report."""
