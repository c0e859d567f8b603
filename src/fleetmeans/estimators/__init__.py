"""scikit-learn's surface: parameters, input checks and fitted attributes."""

from .functions import k_means, kmeans_plusplus
from .kmeans import KMeans
from .loading import load

__all__ = ["KMeans", "k_means", "kmeans_plusplus", "load"]
