"""From files, Arrow data, Dask collections and functions to batches of checked rows."""
