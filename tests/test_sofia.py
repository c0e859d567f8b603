"""`fleetmeans sofia`."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import fleetmeans
from fleetmeans.algorithms.sampled_seeds import pick_by_square, pick_farthest, sampled_rows
from fleetmeans.cli.sofia.flags import InitType, OptType

REAL = Path(__file__).resolve().parents[2] / "shared" / "sofia"
TRAIN = "sofia --training_file train --random_seed 1 --dimensionality 31"


def three_topics():
    """Each topic has ten columns of its own, in a scale that the text file holds exactly."""
    random = np.random.default_rng(0)
    rows = np.zeros((90, 31))
    for number, row in enumerate(rows):
        row[1 + number % 3 * 10 :][:10] = random.integers(60, 69, 10) / 64
    return rows


X = three_topics()


@pytest.fixture(autouse=True)
def training_file(command):
    dump_svmlight_file(X, np.arange(90) % 3, "train")


def squares_to(centers):
    return ((X[:, None] - centers) ** 2).sum(axis=2)


def objectives(result):
    assert not result.failed, result.err
    lines = (line.removeprefix("Objective function value for ") for line in result.out.splitlines())
    return {stage: float(value) for stage, value in (line.split(": ") for line in lines)}


def test_files_worked_by_hand(command):
    Path("model").write_text("0 1 0\r\n\r\n0 0 2.5 \r\n")
    Path("test").write_text("+1 1:2 # first\n\n12345678 qid:4 7:3 2:2\n-0.5")
    outputs = "--cluster_assignments_out A --cluster_mapping_out M --model_out copy"
    result = command(f"sofia --model_in model --test_file test --objective_on_test {outputs}")
    assert result.out == "Objective function value for test: 11.25\n"
    assert Path("A").read_text() == "0\t1\n1\t12345678\n0\t-0.5\n"
    assert (
        Path("M").read_text() == "1 1:1 2:10.25 # first\n12345678 1:14 2:9.25 \n-0.5 1:1 2:6.25 \n"
    )
    assert Path("copy").read_text() == "0 1.0 0\n0 0 2.5\n"
    rbf = "--cluster_mapping_type=rbf_kernel --cluster_mapping_param=0.5"
    command(f"sofia --model_in=model --test_file=test --cluster_mapping_out=M {rbf}")
    assert Path("M").read_text().startswith(f"1 1:{np.exp(-0.5):.9g} 2:{np.exp(-5.125):.9g} #")


@pytest.mark.parametrize("opt_type", OptType)
@pytest.mark.parametrize("init_type", InitType)
def test_every_seeding_and_optimiser(command, init_type, opt_type):
    flags = f"{TRAIN} --k 3 --init_type {init_type} --opt_type {opt_type} --sample_size 20"
    command(f"{flags} --iterations 0 --model_out seeds")
    seeds = np.loadtxt("seeds")
    assert (squares_to(seeds).min(axis=0) == 0).all() and len(np.unique(seeds, axis=0)) == 3
    assert init_type == "random" or sorted(squares_to(seeds).argmin(axis=0) % 3) == [0, 1, 2]
    flags += " --objective_after_init --objective_after_training --objective_on_test"
    flags += " --iterations 300 --test_file train --cluster_assignments_out A --model_out model"
    printed = objectives(command(f"{flags} --buffer_mb 1 --no_bias_term --L1_lambda -1"))
    squares = squares_to(np.loadtxt("model"))
    assert printed["initialization"] == pytest.approx(squares_to(seeds).min(axis=1).sum())
    assert printed["training"] == printed["test"] == pytest.approx(squares.min(axis=1).sum())
    assert printed["training"] < printed["initialization"]
    np.testing.assert_array_equal(np.loadtxt("A").T, [squares.argmin(axis=1), np.arange(90) % 3])


@pytest.mark.parametrize(
    ("flags", "n_given"), [("--opt_type sgd_kmeans", 3), ("--mini_batch_size 5", 15)]
)
def test_the_seed_counts_as_a_row(command, flags, n_given):
    Path("model").write_text("0 16\n")
    Path("rows").write_text("1 1:0\n")
    command(f"sofia --model_in model --model_out model --training_file rows --iterations 3 {flags}")
    assert np.loadtxt("model").tolist() == [0, 16 / (n_given + 1)]


@pytest.mark.parametrize("radius", [None, 3])
@pytest.mark.parametrize("iterations", [1, 2, 100_000])
def test_batch_steps_equal_lloyd(command, radius, iterations):
    centers = X[:5] + np.random.default_rng(0).random((5, 31)) / 1000
    np.savetxt("model", centers)
    flags = f"--opt_type batch_kmeans --iterations {iterations} --L1_lambda {radius or 0}"
    command(f"{TRAIN} --model_in model --model_out model {flags}")
    for _ in range(min(iterations, 50)):
        labels = squares_to(centers).argmin(axis=1)
        for cluster in np.unique(labels):
            mean = X[labels == cluster].mean(axis=0)
            centers[cluster] = fleetmeans.project_l1(mean, radius) if radius else mean
    np.testing.assert_allclose(np.loadtxt("model"), centers, atol=1e-12)


@pytest.mark.parametrize("opt_type", OptType)
@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_the_l1_norm_is_bounded(command, opt_type, epsilon):
    flags = f"--opt_type {opt_type} --L1_lambda 2 --L1_epsilon {epsilon} --iterations 50"
    command(f"{TRAIN} --k 3 {flags} --model_out model")
    norms = np.abs(np.loadtxt("model")).sum(axis=1)
    assert (norms >= 2 - 1e-9).all() and (norms <= 2 * (1 + epsilon) + 1e-9).all()


@pytest.mark.parametrize(("flag", "width"), [("", 131_072), ("--dimensionality 4", 31)])
def test_the_width_of_a_model(command, flag, width):
    command(f"sofia --training_file train --k 2 --iterations 1 --model_out model {flag}")
    assert np.loadtxt("model").shape == (2, width)


def test_a_seed_repeats_and_zero_does_not(command):
    def model(flags):
        command(f"sofia --training_file train --k 3 --iterations 9 --model_out model {flags}")
        return Path("model").read_bytes()

    assert model("--random_seed 7") == model("--random_seed=7 --threads 1")
    assert model("--random_seed 0") != model("--random_seed 0")


def test_k_adds_centres_to_a_model(command):
    Path("model").write_text("0 5\n")
    result = command(f"{TRAIN} --model_in model --k 2 --iterations 0 --model_out model")
    centers = np.loadtxt("model")
    assert "--k adds 2 centres" in result.err and centers.shape[0] == 3
    assert centers[0].tolist() == [0, 5] + [0] * (centers.shape[1] - 2)


def test_sampled_seeds_follow_their_rules():
    values, random = sparse.csr_array([[0.0], [1], [3]]), np.random.default_rng(0)
    farthest = {tuple(sampled_rows(values, 3, 9, pick_farthest, random)) for _ in range(40)}
    assert farthest == {(0, 2, 1), (1, 2, 0), (2, 0, 1)}
    picks = [pick_by_square(np.array([0.0, 1, 0, 9]), random) for _ in range(4000)]
    np.testing.assert_allclose(np.bincount(picks) / 4000, [0, 0.1, 0, 0.9], rtol=0.15)
    assert pick_by_square(np.zeros(3), random) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--test_file train", "give --training_file or --model_in"),
        ("--training_file train", "--k: must be at least 1"),
        ("--training_file train --k 91", "train: n_samples=90 should be >= n_clusters=91"),
        ("--training_file train --k 2 --init_type best", "'best' is not one of"),
        ("--training_file train --k 2 --L1_lambda nan", "nan is not a finite number"),
        ("--training_file train --k 2 --mini_batch_size 0", "--mini_batch_size"),
        ("--training_file missing --k 2", "missing: No such file"),
        ("--training_file train --k 2 --model_out ./train", "it is also an input"),
        ("--training_file train --k 2 --model_out model --test_file bad", "bad, line 2: '3:x' has"),
        ("--model_in model --cluster_mapping_out M", "it needs --test_file"),
        ("--model_in model --test_file train --cluster_mapping_out model", "it is also an input"),
        ("--model_in model --test_file train --cluster_mapping_out M --model_out M", "two outputs"),
        ("--model_in model --test_file huge --model_out M", "huge: X contains a value beyond"),
        ("--model_in bad", "bad, line 1: '1:1' is not a finite number"),
        ("--model_in nan", "nan, line 2: 'nan' is not a finite number"),
        ("--model_in ragged", "ragged, line 2: it has 1 values, but the first centre has 2"),
        ("--model_in empty", "empty has no centres"),
    ],
)
def test_errors_name_the_cause_and_change_no_file(command, flags, message):
    texts = {"model": "0 1\n", "bad": "1 1:1\n1 3:x\n", "huge": "1 1:1e200\n", "empty": "\n"}
    for name, text in (texts | {"nan": "0 1\n0 nan\n", "ragged": "0 1\n0\n"}).items():
        Path(name).write_text(text)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(f"sofia {flags}")
    assert result.failed and message in result.err and not result.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the output of the real sofia-kmeans")
@pytest.mark.parametrize(
    ("name", "flags"),
    [("squared", ""), ("rbf", "--cluster_mapping_type rbf_kernel --cluster_mapping_param 0.01")],
)
def test_results_equal_those_of_the_real_program(command, name, flags):
    def numbers(path):
        return np.loadtxt(path.read_text().replace(":", " ").splitlines())

    Path("model").write_bytes(gzip.decompress((REAL / "model.txt.gz").read_bytes()))
    for part in ("test", "train"):
        Path(f"demo.{part}").symlink_to(REAL / f"demo.{part}")
    line = "sofia --model_in model --objective_on_test --test_file"
    outputs = "--cluster_assignments_out A --cluster_mapping_out M"
    assert objectives(command(f"{line} demo.train"))["test"] == pytest.approx(129_732, rel=1e-5)
    printed = objectives(command(f"{line} demo.test {outputs} {flags}"))
    assert printed["test"] == pytest.approx(130_924, rel=1e-5)
    assert Path("A").read_bytes() == (REAL / "assignments.txt").read_bytes()
    np.testing.assert_allclose(numbers(Path("M")), numbers(REAL / f"mapping-{name}.txt"), rtol=1e-5)
