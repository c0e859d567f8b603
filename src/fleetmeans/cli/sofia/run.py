"""The work of `fleetmeans sofia`: read, train, test, and write."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from ...algorithms.sofia import Training
from ...data.checks import as_centers, as_matrix
from ...data.factory import finder_for
from ...data.interface import Finder
from ...data.parts.blocks import widened
from ...data.reading.svmlight import LabelledRows, read_svmlight
from ...io.atomic import Writer, write_files
from ...io.errors import naming_file
from ...io.sofia import assignments_writer, centers_writer, mapping_writer, read_centers
from ..bar import progress_bar

_MAPPED_AT_ONCE = 1 << 18


def run(flags: SimpleNamespace) -> None:
    centers, test, width = None, None, flags.dimensionality
    if flags.model_in:
        centers = read_centers(flags.model_in)
        with naming_file(flags.model_in):
            centers, width = as_centers(centers, "The model", False), centers.shape[1]
    if flags.test_file:  # Read first, so that a fault in it does not waste the training.
        test = read_svmlight(flags.test_file, flags.threads, bool(flags.cluster_mapping_out))
    if flags.training_file:
        already_read = test if flags.training_file == flags.test_file else None
        training = already_read or read_svmlight(flags.training_file, flags.threads)
        with naming_file(flags.training_file):
            centers = _train(as_matrix(training.rows), centers, flags)
    assert centers is not None
    writers: dict[Path, Writer] = {}
    if flags.model_out:
        writers[flags.model_out] = centers_writer(centers, max(width, centers.shape[1]))
    if test:
        with naming_file(flags.test_file):
            writers |= _test(test, centers, flags)
    write_files(writers)


def _train(values: Any, centers: Any, flags: SimpleNamespace) -> Any:
    if centers is not None:
        values, centers = _equally_wide(values, centers)
    radius = flags.L1_lambda if flags.L1_lambda > 0 else None
    random = np.random.default_rng(flags.random_seed or None)
    training = Training(values, radius, flags.L1_epsilon, random, flags.threads)
    if flags.k:
        with progress_bar(False) as progress:
            seeds = training.seeds(flags.init_type, flags.k, flags.sample_size, progress)
        centers = seeds if centers is None else sparse.vstack([centers, seeds], format="csr")
    if flags.objective_after_init:
        _print_objective("initialization", _nearest(_finder(centers), values, flags)[1])
    if flags.iterations:
        with progress_bar(False) as progress:
            if flags.opt_type == "batch_kmeans":
                centers = training.on_all_rows(centers, flags.iterations, progress)
            else:
                batch_size = 1 if flags.opt_type == "sgd_kmeans" else flags.mini_batch_size
                centers = training.in_batches(centers, flags.iterations, batch_size, progress)
    if flags.objective_after_training:
        _print_objective("training", _nearest(_finder(centers), values, flags)[1])
    return centers


def _test(test: LabelledRows, centers: Any, flags: SimpleNamespace) -> dict[Path, Writer]:
    values, centers = _equally_wide(as_matrix(test.rows), centers)
    finder, writers = _finder(centers), {}
    clusters, squares = _nearest(finder, values, flags)  # This also checks the values.
    if flags.objective_on_test:
        _print_objective("test", squares)
    if flags.cluster_assignments_out:
        writers[flags.cluster_assignments_out] = assignments_writer(clusters, test.labels)
    if test.comments is not None:
        blocks = _mapped(finder, values, _MAPPED_AT_ONCE // centers.shape[0] + 1, flags)
        writers[flags.cluster_mapping_out] = mapping_writer(blocks, test.labels, test.comments)
    return writers


def _mapped(finder: Finder, values: Any, step: int, flags: SimpleNamespace) -> Iterator[np.ndarray]:
    for start in range(0, values.shape[0], step):
        block = finder.distances(values[start : start + step], flags.threads) ** 2
        if flags.cluster_mapping_type == "rbf_kernel":
            with np.errstate(over="ignore"):
                block = np.exp(-flags.cluster_mapping_param * block)
        yield block


def _equally_wide(values: Any, centers: Any) -> tuple[Any, Any]:
    return widened(values, centers.shape[1]), widened(centers, values.shape[1])


def _finder(centers: Any) -> Finder:
    return finder_for(centers, "euclidean", sparse_rows=True)


def _nearest(finder: Finder, values: Any, flags: SimpleNamespace) -> tuple[np.ndarray, np.ndarray]:
    clusters, squares = finder.nearest(values, 1, flags.threads)
    return clusters[:, 0], squares[:, 0]


def _print_objective(stage: str, squares: np.ndarray) -> None:
    print(f"Objective function value for {stage}: {squares.sum():.9g}", flush=True)
