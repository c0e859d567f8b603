"""Fitting and scoring many k on rows that are prepared once. None of it needs scikit-learn."""
