"""Rows that a GPU works on, as the rest of the package sees them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import as_matrix
from ..workers import Workers
from .names import Device, check_installed, names_in

if TYPE_CHECKING:
    from .device import Gpu

_DLPACK_CUDA = (2, 13)  # device memory, and managed memory


class DeviceArray:
    """A NumPy array or a tensor, and its copy on a GPU once that is made.

    Indexing gives a NumPy array, so code that looks at a few rows need not know where they lie.
    """

    ndim = 2

    def __init__(self, source: Any) -> None:
        self.source, self.shape = source, tuple(source.shape)
        self.size = self.shape[0] * self.shape[1]
        self.dtype = source.dtype if isinstance(source, np.ndarray) else _as_numpy(source[:0]).dtype
        self.nbytes = self.size * self.dtype.itemsize
        self.stays = False  # whether there is room to keep the rows and their state on the GPU
        self._copies: dict[str, Any] = {}

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        if isinstance(self.source, np.ndarray):
            return self.source[index]
        parts = index if isinstance(index, tuple) else (index,)
        own = tuple(np.array(part) if isinstance(part, np.ndarray) else part for part in parts)
        return _as_numpy(self.source[own])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[:], dtype, copy=copy or None)

    def copy(self) -> np.ndarray:
        return np.array(self[:])

    @property
    def home(self) -> str | None:
        """The GPU that the user put the rows on."""
        return str(self.source.device) if getattr(self.source, "is_cuda", False) else None

    def cut(self, start: int, stop: int) -> "DeviceArray":
        """Of a copy on a GPU too, if there is one."""
        piece = DeviceArray(self.source[start:stop])
        piece._copies = {name: copy[start:stop] for name, copy in self._copies.items()}
        return piece

    def is_on(self, gpu: "Gpu") -> bool:
        """Whether kernels can read the rows with no further copy."""
        from .device import DTYPES

        return gpu.name in self._copies or (
            self.source.device == gpu.place and self.dtype in DTYPES
        )

    def upload(self, gpu: "Gpu", workers: Workers) -> None:
        """May be called ahead, on another thread."""
        if gpu.name in self._copies:
            return
        import torch

        from .device import DTYPES, stored_dtype

        source = self.source
        if isinstance(source, np.ndarray):
            copy = gpu.upload(source, workers)
        elif not source.is_cuda and source.device != gpu.place:
            copy = gpu.upload_tensor(source, workers)
        else:  # No copy at all, if it is there already and kernels can read it.
            is_brain = source.dtype == torch.bfloat16
            copy = source.to(gpu.place, None if is_brain else DTYPES[stored_dtype(self.dtype)])
            gpu.wait()
        self._copies[gpu.name] = copy

    def tensor(self, gpu: "Gpu", workers: Workers) -> Any:
        self.upload(gpu, workers)
        copy = self._copies[gpu.name]
        is_users = not isinstance(self.source, np.ndarray) and self.source.device == gpu.place
        return copy if is_users else gpu.adopt(copy)


def _as_numpy(tensor: Any) -> np.ndarray:
    """NumPy has no bfloat16, so that counts as float32."""
    import torch

    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy()


def on_host(values: Any) -> Any:
    """Rows, a tensor or a GPU's DLPack array as NumPy's. Anything else is left as it is."""
    if isinstance(values, DeviceArray):
        return values[:]
    tensor = values.detach() if hasattr(type(values), "is_cuda") else as_tensor(values, "cuda")
    return values if tensor is None else _as_numpy(tensor)


def wrapped(values: Any) -> DeviceArray:
    return values if isinstance(values, DeviceArray) else DeviceArray(values)


def as_tensor(X: Any, device: Device) -> Any:
    """A tensor that shares the memory of a tensor or a GPU's DLPack array; None for other input."""
    if isinstance(X, np.ndarray) or not hasattr(X, "__dlpack_device__"):
        return None
    is_tensor = hasattr(X, "is_cuda")
    on_gpu = X.is_cuda if is_tensor else X.__dlpack_device__()[0] in _DLPACK_CUDA
    if device == "cpu" and on_gpu:
        raise ValueError("X is on a GPU. Set device='cuda', or copy X to the host.")
    if device == "cpu" or not (on_gpu or is_tensor):
        return None
    check_installed()
    import torch

    tensor = X.detach() if is_tensor else torch.from_dlpack(X)
    if tensor.layout != torch.strided:
        raise ValueError("Sparse rows cannot go on a GPU. Make the tensor dense.")
    if tensor.is_cuda:  # What writes it may still be queued, and other threads have other streams.
        torch.cuda.current_stream(tensor.device).synchronize()
    return tensor


def as_device_rows(X: Any, device: Device) -> Any:
    """A tensor or a GPU's DLPack array as a matrix, checked but for its values; else None."""
    if isinstance(X, DeviceArray):
        return X
    if (tensor := as_tensor(X, device)) is None:
        return None
    empty = _as_numpy(tensor.new_zeros(()))
    as_matrix(np.broadcast_to(empty, tuple(tensor.shape)))
    return DeviceArray(tensor)


def names_for(values: Any, device: Device) -> tuple[str, ...]:
    """Plain "cuda" means the GPU that holds the rows, if one does."""
    home = values.home if isinstance(values, DeviceArray) else None
    return (home,) if home and device == "cuda" else names_in(device)
