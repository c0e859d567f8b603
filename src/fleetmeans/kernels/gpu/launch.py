"""How kernels are tiled and launched. No other module sets a Triton option."""

import os
import threading
from typing import Any

import numpy as np
import torch
import triton

# With TRITON_INTERPRET=1, kernels run in NumPy on tensors in host memory.
INTERPRETED = bool(triton.knobs.runtime.interpret)
# The interpreter pays for each operation and not for its size. No result depends on this.
TALL_TILES = INTERPRETED

_lock = threading.Lock()  # Launches only queue work, and the interpreter has global state.


def row_tile(width: int) -> dict[str, int]:
    """For kernels that walk along rows: four values for each thread of four warps."""
    columns = 4 if width <= 8 else 32
    return {"WIDTH": width, "COLUMNS": columns, "ROWS": 1024 if TALL_TILES else 512 // columns}


def code_step(width: int) -> int:
    """Columns in one `tl.dot`, which needs at least 32 of int8."""
    return min(max(triton.next_power_of_2(width), 32), 128)


def padded_width(width: int) -> int:
    return triton.cdiv(width, code_step(width)) * code_step(width)


def dot_tile(width: int, n_warps: int) -> dict[str, int]:
    """16 rows a warp, so that a row's scores are reduced within one warp."""
    return {
        "PADDED": padded_width(width),
        "STEP": code_step(width),
        "ROWS": 1024 if TALL_TILES else 16 * n_warps,
        "num_warps": n_warps,
    }


def launch(kernel: Any, n_programs: int, *arguments: Any, **constants: int) -> None:
    """Queue a kernel on the current stream of the GPU that holds its first argument."""
    # Triton launches on the thread's current device, wherever the tensors are.
    place = np.errstate(all="ignore") if INTERPRETED else torch.cuda.device(arguments[0].device)
    with _lock, place:
        # If the compiler chose what to fuse, equal distances could round differently.
        kernel[(n_programs,)](*arguments, **constants, enable_fp_fusion=False)


def _unlock() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
