"""How often `choose_k` finds a planted k, and sees none in noise.

Run `python -m benchmarks.recommendations [SETS]`. Each set has its own seed, width and k.
"""

import sys
import warnings
from functools import partial

import numpy as np

import fleetmeans

from .planted import blobs, topics

WIDTHS, FIRST_SEED = (2, 5, 10, 30, 100), 5000


def _blobs(most, gap, unequal, random, width):
    k = int(random.integers(2, most + 1))
    return k, blobs(random, k, width, gap, 100 * k, unequal), {"ks": range(2, most + 4)}


def _topics(share, random, _):
    k = int(random.integers(2, 11))
    options = {"ks": range(2, 14), "metric": "cosine"}
    return k if share else None, topics(random, k, share, 150 * k), options


def _noise(draw, random, width):
    return None, getattr(random, draw)(size=(random.choice([200, 2000]), width)), {}


KINDS = {
    "2 to 50 blobs, 6 deviations apart": partial(_blobs, 50, 6, False),
    "2 to 12 unequal blobs, 6 apart": partial(_blobs, 12, 6, True),
    "2 to 12 blobs, 4 apart": partial(_blobs, 12, 4, False),
    "2 to 12 unequal blobs, 4 apart": partial(_blobs, 12, 4, True),
    "2 to 12 blobs, 3 apart": partial(_blobs, 12, 3, False),
    "2 to 10 topics, 40% of words": partial(_topics, 0.4),
    "Words with no topics": partial(_topics, 0),
    "Uniform noise": partial(_noise, "uniform"),
    "One Gaussian": partial(_noise, "normal"),
}


def tally(name, n_sets):
    counts = np.zeros(4, int)
    for number in range(n_sets):
        random = np.random.default_rng(FIRST_SEED + number)
        k, X, options = KINDS[name](random, WIDTHS[number % len(WIDTHS)])
        choice = fleetmeans.choose_k(X, random_state=number, **options)
        counts[(choice.best_k != k) + 2 * (not choice.is_clear)] += 1
    return f"| {name} | {' | '.join(map(str, counts))} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Data | Clear, planted k | Clear, other k | Not clear, planted k | Not clear, other |")
    print("|---" * 5 + "|")
    for name in KINDS:
        print(tally(name, int(sys.argv[1]) if sys.argv[1:] else 20), flush=True)
