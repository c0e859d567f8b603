"""Every kernel and tile, compiled for real GPUs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNELS = {
    *("measure_norms", "encode", "follow_own", "list_rows", "score", "nominate", "settle"),
    *("measure_own", "measure_all", "sum_runs", "join_runs"),
}
# What a program may have on the smallest GPU that runs each target's code: sm_86, and sm_90.
SHARED_MEMORY = {80: 99 * 1024, 90: 227 * 1024}


@pytest.fixture(scope="module")
def compilers():
    environment = {name: text for name, text in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, str(Path(__file__).with_name("ahead_of_time.py"))]
    with (
        subprocess.Popen([*command, "80"], env=environment, stdout=subprocess.PIPE) as ampere,
        subprocess.Popen([*command, "90"], env=environment, stdout=subprocess.PIPE) as hopper,
    ):
        yield {80: ampere, 90: hopper}


@pytest.mark.parametrize(("capability", "product"), [(80, "mma.sync"), (90, "wgmma.mma_async")])
def test_kernels_compile(compilers, capability, product):
    found = json.loads(compilers[capability].communicate()[0])
    assert {kernel["name"] for kernel in found["kernels"]} == KERNELS
    assert found["n_recompiled"] == 0, "Other numbers of rows and centres must not compile more."
    for kernel in found["kernels"]:
        instructions = kernel["instructions"]
        assert kernel["n_bytes"] > 0 and kernel["shared"] <= SHARED_MEMORY[capability], kernel
        if kernel["name"] in ("score", "nominate"):
            assert any(text.startswith(product) and "s8.s8" in text for text in instructions)
        # No fused float64 arithmetic, no TF32 and no floating-point atomics.
        assert all(text == "fma.rn.f32" or "f32" not in text for text in instructions), kernel
        assert not any("f64" in text for text in instructions), kernel
