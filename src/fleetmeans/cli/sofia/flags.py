"""`fleetmeans sofia`: the flags of sofia-kmeans."""

import math
from enum import StrEnum, auto
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import typer

from ...algorithms.limits import check_parameters
from ...io.atomic import check_outputs
from ..common import Threads, given, naming_flags, warn


class InitType(StrEnum):
    random = auto()
    kmeans_pp = auto()
    optimized_kmeans_pp = auto()
    optimized_kmeans_pp_ti = auto()
    sampling_kmeans_pp = auto()
    sampling_farthest = auto()


class OptType(StrEnum):
    mini_batch_kmeans = auto()
    batch_kmeans = auto()
    sgd_kmeans = auto()


class MappingType(StrEnum):
    squared_distance = auto()
    rbf_kernel = auto()


def _path_unless_empty(text: str) -> Path | None:
    return Path(text) if text else None


def _file(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, metavar="FILE", parser=_path_unless_empty)


def _choice(flag: str, names: type[StrEnum]) -> Any:
    return typer.Option(flag, help=", ".join(names), metavar="NAME")


def _count(flag: str, least: int, text: str) -> Any:
    return typer.Option(flag, min=least, help=text, metavar="N")


def _number(flag: str, text: str, least: float | None = None) -> Any:
    def finite(value: float) -> float:
        if not math.isfinite(value):
            raise typer.BadParameter(f"{value} is not a finite number.")
        return value

    return typer.Option(flag, min=least, help=text, metavar="X", callback=finite)


def _switch(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text)


def sofia(
    training_file: Annotated[Path | None, _file("--training_file", "SVM-light rows.")] = None,
    test_file: Annotated[Path | None, _file("--test_file", "SVM-light rows.")] = None,
    model_in: Annotated[Path | None, _file("--model_in", "Read centres from here.")] = None,
    model_out: Annotated[Path | None, _file("--model_out", "Write the centres here.")] = None,
    cluster_assignments_out: Annotated[
        Path | None, _file("--cluster_assignments_out", "Write each test row's cluster here.")
    ] = None,
    cluster_mapping_out: Annotated[
        Path | None, _file("--cluster_mapping_out", "Write a value for each test row and centre.")
    ] = None,
    cluster_mapping_type: Annotated[
        MappingType, _choice("--cluster_mapping_type", MappingType)
    ] = MappingType.squared_distance,
    cluster_mapping_param: Annotated[
        float, _number("--cluster_mapping_param", "The p of rbf_kernel, exp(-p * d^2).")
    ] = 1.0,
    k: Annotated[int, _count("--k", 0, "Centres to seed from the training rows.")] = 0,
    random_seed: Annotated[int, _count("--random_seed", 0, "0 draws a fresh seed.")] = 0,
    init_type: Annotated[InitType, _choice("--init_type", InitType)] = InitType.random,
    sample_size: Annotated[
        int, _count("--sample_size", 1, "Rows that a sampling seeding picks each centre from.")
    ] = 1000,
    opt_type: Annotated[OptType, _choice("--opt_type", OptType)] = OptType.mini_batch_kmeans,
    mini_batch_size: Annotated[int, _count("--mini_batch_size", 1, "Rows in a step.")] = 100,
    iterations: Annotated[int, _count("--iterations", 0, "Steps to take.")] = 100_000,
    L1_lambda: Annotated[
        float, _number("--L1_lambda", "If above 0, the largest L1 norm of a centre.")
    ] = -1.0,
    L1_epsilon: Annotated[
        float, _number("--L1_epsilon", "The share by which it may be passed; 0 is exact.", 0)
    ] = 0.0,
    dimensionality: Annotated[
        int, _count("--dimensionality", 1, "The least number of columns in a new model.")
    ] = 131_072,
    buffer_mb: Annotated[int, _count("--buffer_mb", 0, "Has no effect.")] = 40,
    no_bias_term: Annotated[bool, _switch("--no_bias_term", "Always in force.")] = False,
    objective_after_init: Annotated[
        bool, _switch("--objective_after_init", "Print the seeds' training objective.")
    ] = False,
    objective_after_training: Annotated[
        bool, _switch("--objective_after_training", "Print the final training objective.")
    ] = False,
    objective_on_test: Annotated[
        bool, _switch("--objective_on_test", "Print the test objective.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Cluster SVM-light files with the flags and file formats of sofia-kmeans."""
    flags = SimpleNamespace(**locals())
    _check_together(flags)
    test_outputs = given(cluster_assignments_out, cluster_mapping_out)
    check_outputs([*test_outputs, *given(model_out)], given(training_file, test_file))
    check_outputs(test_outputs, given(model_in))  # A model may replace the one that it began as.

    from .run import run

    run(flags)


def _check_together(flags: SimpleNamespace) -> None:
    with naming_flags():
        check_parameters(n_threads=flags.threads)
    if not flags.training_file and not flags.model_in:
        raise typer.BadParameter("There are no centres: give --training_file or --model_in.")
    if not flags.model_in and flags.k == 0:
        raise typer.BadParameter("must be at least 1 to train a new model.", param_hint="--k")
    for output in ("cluster_assignments_out", "cluster_mapping_out"):
        if getattr(flags, output) and not flags.test_file:
            raise typer.BadParameter("it needs --test_file.", param_hint=f"--{output}")
    for switch, needed in (
        ("objective_after_init", "training_file"),
        ("objective_after_training", "training_file"),
        ("objective_on_test", "test_file"),
    ):
        if getattr(flags, switch) and not getattr(flags, needed):
            warn(f"--{switch} has no effect without --{needed}.")
    if flags.model_in and flags.training_file and flags.k:
        warn(f"--k adds {flags.k} centres to those of --model_in. Leave it out to add none.")
