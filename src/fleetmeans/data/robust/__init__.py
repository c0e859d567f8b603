"""Rows as k-medians and k-medoids see them: by plain distances, not squared ones."""
