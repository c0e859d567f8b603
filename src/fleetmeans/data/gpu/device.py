"""One GPU: its memory, and copies to and from it."""

import contextlib
import threading
import weakref
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from ...kernels.gpu.launch import INTERPRETED
from ..workers import Workers

_STAGE_BYTES, _LEAST_SHARED = 64 << 20, 1 << 20
_N_PRETENDED, _PRETENDED_BYTES = 2, 4 << 30  # the interpreter's GPUs
# Kernels read these as they are. Any other dtype is widened on its way to the GPU.
DTYPES = {
    np.dtype(name): getattr(torch, name)
    for name in ("float16", "float32", "float64", "int8", "uint8")
}
_gpus: dict[int, "Gpu"] = {}


def stored_dtype(dtype: np.dtype) -> np.dtype:
    if dtype in DTYPES:
        return dtype
    return np.dtype({1: np.uint8, 2: np.float32}.get(dtype.itemsize, np.float64))


def find_gpu(name: str) -> "Gpu":
    count = _N_PRETENDED if INTERPRETED else torch.cuda.device_count()
    if not INTERPRETED and not (torch.version.cuda and torch.cuda.is_available()):
        cause = "finds no NVIDIA GPU" if torch.version.cuda else "was built without CUDA"
        raise ValueError(f"device={name!r} is absent: PyTorch {torch.__version__} {cause}.")
    current = "0" if INTERPRETED else torch.cuda.current_device()
    index = int(name.partition(":")[2] or current)
    if index >= count:
        raise ValueError(f"device={name!r} is absent: the last GPU here is 'cuda:{count - 1}'.")
    if index not in _gpus:
        if not INTERPRETED and torch.cuda.get_device_capability(index) < (8, 0):
            model = torch.cuda.get_device_name(index)
            raise ValueError(f"device={name!r} ({model}) is older than compute capability 8.0.")
        _gpus.setdefault(index, Gpu(index))
    return _gpus[index]


class Gpu:
    """Work is queued on the calling thread's current stream.

    Whatever leaves this package, or passes to another thread, has been waited for.
    """

    def __init__(self, index: int) -> None:
        self.name = f"cuda:{index}"
        self.place = torch.device("cpu" if INTERPRETED else self.name)
        self._staging, self._counting = threading.Lock(), threading.RLock()
        self._claimed = self._room = 0

    def free_bytes(self) -> int:
        """With what PyTorch has set aside and is not using."""
        if INTERPRETED:
            return _PRETENDED_BYTES
        idle = torch.cuda.memory_reserved(self.place) - torch.cuda.memory_allocated(self.place)
        return torch.cuda.mem_get_info(self.place)[0] + idle

    def room(self) -> int:
        """What was free before anything was claimed. All shares are of this."""
        with self._counting:
            if not self._claimed:
                self._room = self.free_bytes()
            return self._room

    def claim(self, size: int, owner: object, share: float) -> bool:
        """Set memory aside for as long as `owner` lives, if all claims then fit in that share."""
        with self._counting:
            if self._claimed + size > share * self.room():
                return False
            self._claimed += size
        weakref.finalize(owner, self._release, size)
        return True

    def _release(self, size: int) -> None:
        with self._counting:
            self._claimed -= size

    def empty(self, shape: int | Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        sizes = (shape,) if isinstance(shape, int) else shape
        return torch.empty(sizes, dtype=dtype, device=self.place)

    def pinned(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """Host memory that the GPU copies to and from at full speed. PyTorch pools it."""
        with self._selected():
            return torch.empty(shape, dtype=dtype, device="cpu", pin_memory=not INTERPRETED)

    def send(self, array: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
        """A copy, without waiting for the GPU. The array may be changed at once."""
        staged = self.pinned(array.shape, dtype)  # PyTorch reuses it only after the copy.
        if array.nbytes > _LEAST_SHARED and array.flags.carray and array.dtype in DTYPES:
            staged.copy_(torch.from_numpy(array))  # On several threads, unlike NumPy.
        else:
            staged.numpy()[...] = array
        return staged.to(self.place, non_blocking=True)

    def fetch(self, *tensors: torch.Tensor) -> list[np.ndarray]:
        """Copies in pinned memory, with one wait for them all."""
        copies = [self.pinned(tensor.shape, tensor.dtype) for tensor in tensors]
        for copy, tensor in zip(copies, tensors, strict=True):
            copy.copy_(tensor, non_blocking=True)
        self.wait()
        return [copy.numpy() for copy in copies]

    def wait(self) -> None:
        if not INTERPRETED:
            torch.cuda.current_stream(self.place).synchronize()

    def upload(self, rows: np.ndarray, workers: Workers) -> torch.Tensor:
        """Threads fill one pinned buffer while the other is copied, on a stream beside the kernels.

        The copy is whole on return. Whoever uses it calls `adopt` first.
        """
        dtype = DTYPES[stored_dtype(rows.dtype)]
        step = min(max(_STAGE_BYTES // (rows.shape[1] * dtype.itemsize), 1), len(rows))
        with self._staging, self._selected(), self._on_copy_stream():
            # Made on this stream, its memory cannot be some that a queued kernel still reads.
            uploaded = self.empty(rows.shape, dtype)
            stages = [self.pinned((step, rows.shape[1]), dtype) for _ in range(2)]
            copied: list[Any] = [None, None]
            for number, start in enumerate(range(0, len(rows), step)):
                some = rows[start : start + step]
                stage = stages[number % 2][: len(some)]
                if copied[number % 2] is not None:
                    copied[number % 2].synchronize()
                fill = partial(_fill, stage.numpy(), some)
                workers.run(fill, len(some), rows.shape[1] * dtype.itemsize / 50)
                uploaded[start : start + step].copy_(stage, non_blocking=True)
                copied[number % 2] = None if INTERPRETED else self._copy_stream.record_event()
            self.wait()
        return uploaded

    def upload_tensor(self, rows: torch.Tensor, workers: Workers) -> torch.Tensor:
        """As `upload`, from the host. NumPy has no bfloat16, so that travels as its bits."""
        if rows.dtype == torch.bfloat16:
            return self.upload(rows.view(torch.float16).numpy(), workers).view(rows.dtype)
        return self.upload(rows.numpy(), workers)

    def adopt(self, tensor: torch.Tensor) -> torch.Tensor:
        """Keep an upload's memory from being reused while this thread's kernels may read it."""
        if not INTERPRETED:
            tensor.record_stream(torch.cuda.current_stream(self.place))
        return tensor

    @cached_property
    def _copy_stream(self) -> Any:
        return torch.cuda.Stream(self.place)

    def _selected(self) -> Any:
        """A new thread starts on GPU 0, and would otherwise open a context there."""
        return contextlib.nullcontext() if INTERPRETED else torch.cuda.device(self.place)

    def _on_copy_stream(self) -> Any:
        return contextlib.nullcontext() if INTERPRETED else torch.cuda.stream(self._copy_stream)


def _fill(stage: np.ndarray, rows: np.ndarray, _: int, start: int, stop: int) -> None:
    stage[start:stop] = rows[start:stop]
