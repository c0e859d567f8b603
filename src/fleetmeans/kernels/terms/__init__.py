"""Kernels that cut documents into terms, number the terms and weigh them."""
