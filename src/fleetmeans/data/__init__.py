"""One interface over rows, in `interface`, and its implementations."""
