"""What the `device` parameter names, and how that reaches whatever works on rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..workers import Workers

if TYPE_CHECKING:
    from .device import Gpu

Device = str | Sequence[str]


class GpuWorkers(Workers):
    """Threads, and the GPU that does the heavy work on the rows that they are given."""

    def __init__(self, n_threads: int | None, device: str) -> None:
        super().__init__(n_threads)
        self.device = device


def device_of(workers: Workers) -> str:
    return workers.device if isinstance(workers, GpuWorkers) else "cpu"


def names_in(device: Device) -> tuple[str, ...]:
    return (device,) if isinstance(device, str) else tuple(device)


def workers_for(n_threads: int | None, device: Device) -> Workers:
    """For work that is not shared among GPUs, which goes to the first."""
    return Workers(n_threads) if device == "cpu" else GpuWorkers(n_threads, names_in(device)[0])


def check_dense(sparse_rows: bool) -> None:
    if sparse_rows:
        raise ValueError("Sparse rows cannot go on a GPU. Use device='cpu', or make them dense.")


def check_installed() -> None:
    try:
        import torch  # noqa: F401
        import triton  # noqa: F401
    except ImportError as error:
        advice = "install the extra `gpu`, or use device='cpu'"
        raise ValueError(f"A GPU needs PyTorch and Triton: {advice}. ({error})") from error


def gpu_named(name: str) -> "Gpu":
    """Plain "cuda" is the calling thread's current GPU, so resolve it before starting threads."""
    check_installed()
    from .device import find_gpu

    return find_gpu(name)
