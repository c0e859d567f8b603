"""Kernels for k-medians and k-medoids."""
