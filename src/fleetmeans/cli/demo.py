"""`fleetmeans demo`."""

import time

import numpy as np

_SHADES = np.array(list(" .:*#"))


def demo() -> None:
    """Cluster the handwritten digits that come with scikit-learn, and draw the centres."""
    from sklearn.datasets import load_digits

    from ..estimators import KMeans

    images, digits = load_digits(return_X_y=True)
    model = KMeans(10, n_init=10, random_state=0).fit(images[:100])  # Loads the kernels.
    began = time.perf_counter()
    model.fit(images)
    seconds = time.perf_counter() - began
    print(f"Clustered {len(images):,} handwritten digits, best of 10 runs, in {seconds:.3f} s.")
    print(f"Inertia {model.inertia_:,.0f}. The centres, with each cluster's commonest digit:\n")
    tallies = np.array([np.bincount(digits[model.labels_ == c], minlength=10) for c in range(10)])
    order = tallies.argmax(axis=1).argsort()
    shades = _SHADES[(model.cluster_centers_[order] / 17 * len(_SHADES)).astype(int)]
    for line in shades.reshape(10, 8, 8).transpose(1, 0, 2):
        print("".join(line.ravel()).rstrip())
    print(
        "".join(f" {t.argmax()}: {t.max() / t.sum():.0%}".ljust(8) for t in tallies[order]).rstrip()
    )
