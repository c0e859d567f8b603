"""Kernels that read numbers from text."""
