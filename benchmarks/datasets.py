"""The benchmark's data sets, each built once into a cache outside the repository."""

import gzip
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fleetmeans.io.atomic import Writer, write_files

CACHE = Path(os.environ.get("FLEETMEANS_DATA", Path.home() / ".cache" / "fleetmeans-data"))
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
BACKGROUNDS = Path("/usr/share/backgrounds/mate")


def installed(path: Path, package: str) -> Path:
    if not path.exists():
        raise SystemExit(f"{path} is missing. Install it with: apt-get install {package}")
    return path


def _photographs(pattern: str) -> list[str]:
    return sorted(map(str, installed(BACKGROUNDS, "mate-backgrounds").glob(pattern)))


def _fashion() -> np.ndarray:
    raw = gzip.decompress(installed(FASHION, "dataset-fashion-mnist").read_bytes())
    return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784)


def _sift() -> np.ndarray:
    import cv2

    detector = cv2.SIFT_create(nfeatures=120_000, contrastThreshold=0.005)
    images = (cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in _photographs("*/*.jpg"))
    found = (detector.detectAndCompute(image, None)[1] for image in images)
    return np.concatenate([descriptors for descriptors in found if descriptors is not None])


def _pixels() -> np.ndarray:
    import cv2

    images = (cv2.imread(path) for path in _photographs("nature/*.jpg"))
    small = (cv2.resize(image, (800, 500), interpolation=cv2.INTER_AREA) for image in images)
    return np.concatenate([image.reshape(-1, 3) for image in small])[:4_000_000]


def _xlmr() -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    weights = hf_hub_download("FacebookAI/xlm-roberta-base", "model.safetensors")
    with safe_open(weights, framework="numpy") as tensors:
        return tensors.get_tensor("roberta.embeddings.word_embeddings.weight")


def _noise(n_rows: int, width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((n_rows, width))


def _scaled_noise() -> np.ndarray:
    rows = _noise(200_000, 64)
    rows[:, 0] *= 1000
    return rows


def _blobs(n_rows: int, width: int, n_blobs: int) -> np.ndarray:
    random = np.random.default_rng(1)
    middles = random.uniform(-3, 3, (n_blobs, width))
    return middles[random.integers(n_blobs, size=n_rows)] + _noise(n_rows, width)


def _iris() -> np.ndarray:
    from sklearn.datasets import load_iris

    return load_iris().data


BUILDERS: dict[str, Callable[[], np.ndarray]] = {
    "fashion": _fashion,
    "sift": _sift,
    "pixels": _pixels,
    "xlmr": _xlmr,
    "noise": lambda: _noise(200_000, 64),
    "scaled_noise": _scaled_noise,
    "iris": _iris,
    "blobs": lambda: _blobs(5000, 32, 8),
}


def cached(name: str, write: Writer) -> Path:
    """A file of the cache, which is written if it is not there yet."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        write_files({path: write})
    return path


def path_of(name: str) -> Path:
    """The set's `.npy` file: float32, with its rows shuffled by a fixed seed."""

    def write(file):
        try:
            rows = BUILDERS[name]().astype(np.float32)
        except ModuleNotFoundError as error:
            raise SystemExit(f"{name} needs {error.name}: pip install '.[benchmark]'") from error
        np.save(file, rows[np.random.default_rng(0).permutation(len(rows))])

    return cached(f"{name}.npy", write)


def load(name: str) -> np.ndarray:
    return np.load(path_of(name))
