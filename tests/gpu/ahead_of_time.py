"""Compiles the kernels for a GPU that need not be here, and prints what came out as JSON.

The package's own code makes the launches, so the arguments are specialised as they are in a fit.
Run it without TRITON_INTERPRET: `python ahead_of_time.py 90`.
"""

import contextlib
import json
import re
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from fleetmeans.data.gpu.device import Gpu
from fleetmeans.data.gpu.groups import Groups
from fleetmeans.data.gpu.points import Points
from fleetmeans.data.gpu.search import Search

# Every tile: both for walking along rows, each step of a product, and a loop of steps.
SEARCHES = [
    (3, torch.float64, True),
    (50, torch.bfloat16, False),
    (96, torch.float32, False),
    (768, torch.float16, True),
]
OTHER_DTYPES = torch.int8, torch.uint8


def launch_all(gpu, n_rows, n_centers, width, dtype, spherical):
    frame, centers = torch.ones(width + 1).double(), torch.zeros(n_centers, width).double()
    points = Points(gpu, torch.zeros(n_rows, width, dtype=dtype), frame, spherical)
    search = Search(points, Groups(gpu, n_centers), keeps_bounds=True)
    search.run(centers)
    search.run(centers, torch.zeros(n_centers))
    if width in (3, 96):
        labels = torch.zeros(n_rows, dtype=torch.int32)
        points.totals(n_centers, labels, None, points.norms, frame)
        points.own_squares(centers, labels)
        points.all_squares(centers)


def compile_for(capability):
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    compiled, run = {}, triton.JITFunction.run

    def only_compile(self, *arguments, warmup, **options):
        kernel = run(self, *arguments, warmup=True, **options)
        compiled[kernel.hash] = kernel

    triton.JITFunction.run = only_compile
    torch.cuda.device = lambda _: contextlib.nullcontext()
    gpu = Gpu(0)
    gpu.place, gpu.free_bytes = torch.device("cpu"), lambda: 1 << 30
    for search in SEARCHES:
        launch_all(gpu, 5000, 300, *search)
    for dtype in OTHER_DTYPES:
        Points(gpu, torch.zeros(64, 96, dtype=dtype), torch.ones(97).double())
    n_kernels = len(compiled)
    for n_rows, n_centers in (1, 1), (4096, 128), (2049, 17):
        launch_all(gpu, n_rows, n_centers, *SEARCHES[2])
    return list(compiled.values()), len(compiled) - n_kernels


def describe(kernel):
    instructions = re.findall(r"\b(?:wgmma\.mma|mma\.|fma\.|atom\.|red\.)\S*", kernel.asm["ptx"])
    return {
        "name": kernel.name,
        "shared": kernel.metadata.shared,
        "instructions": sorted(set(instructions)),
        "n_bytes": len(kernel.asm["cubin"]),
    }


if __name__ == "__main__":
    kernels, n_recompiled = compile_for(int(sys.argv[1]))
    print(json.dumps({"kernels": list(map(describe, kernels)), "n_recompiled": n_recompiled}))
