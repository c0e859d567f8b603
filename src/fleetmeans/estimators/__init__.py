"""scikit-learn's surface: parameters, input checks and fitted attributes."""

from ..data.reading.dataset import Dataset, documents
from .functions import fit_many, k_means, kmeans_plusplus, project_l1
from .kmeans import KMeans
from .loading import load
from .minibatch import MiniBatchKMeans
from .robust import KMedians, KMedoids

__all__ = [
    "Dataset",
    "KMeans",
    "KMedians",
    "KMedoids",
    "MiniBatchKMeans",
    "documents",
    "fit_many",
    "k_means",
    "kmeans_plusplus",
    "load",
    "project_l1",
]
