"""Each processor's kernels: run where this machine can, and compiled for the rest."""

import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from numba.core import codegen

from fleetmeans.kernels import processor
from fleetmeans.kernels.dense.encoding import Sketch
from fleetmeans.kernels.dense.panels import Panels
from fleetmeans.kernels.dense.tile import score_rows

RERUN = ("exactness", "sparse", "minibatch", "projection")
AVX2 = "+avx2,+fma,+bmi,+bmi2,+f16c,+popcnt,+lzcnt"
# The triple, features and dot instruction of each.
TARGETS = {
    "avx512-vnni": (
        "x86_64",
        f"{AVX2},+avx512f,+avx512bw,+avx512vl,+avx512dq,+avx512vnni",
        "vpdpbusd",
    ),
    "avx-vnni": ("x86_64", f"{AVX2},+avxvnni", "{vex}\tvpdpbusd"),
    "avx2": ("x86_64", AVX2, "vpmaddubsw"),
    "arm-dotprod": ("aarch64", "+neon,+dotprod", "sdot"),
    "portable": ("x86_64", "+sse2", "mulps"),
}


@pytest.mark.parametrize("kind", processor.PROCESSORS, ids=lambda kind: kind.name)
def test_the_tile_compiles_to_its_dot_instruction(kind, monkeypatch):
    machine, features, instruction = TARGETS[kind.name]
    assert processor.best_for(features) == kind
    monkeypatch.setattr(processor, "CURRENT", kind)
    modules = []

    class Captured(Exception):
        pass

    def capture(_, module):  # Stop before this machine's code generator sees foreign instructions.
        modules.append(str(module))
        raise Captured

    monkeypatch.setattr(codegen.CPUCodeLibrary, "add_ir_module", capture)
    words, floats = np.zeros((1, 1, 1), np.uint32), np.zeros((1, 1, 1), np.float32)
    sketch, panels = Sketch(True, words[0], floats[0]), Panels(words, floats, 0, 0)
    with pytest.raises(Captured):
        numba.njit(lambda s, r, p, f: score_rows(r[0], s, 0, r, 8, p, 0, f, f), _nrt=False)(
            sketch, words[0, 0], panels, floats[0, 0]
        )
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly(modules[0])
    module.triple = f"{machine}-unknown-linux-gnu"
    target = llvm.Target.from_triple(module.triple).create_target_machine(features=features)
    module.data_layout = str(target.target_data)
    assert instruction in target.emit_assembly(module)


@pytest.mark.parametrize("name", [name for name in TARGETS if name != processor.CURRENT.name])
def test_other_kernels_are_exact(name):
    features = TARGETS[name][1]
    if not set(features.split(",")) <= set(processor.FEATURES.split(",")):
        pytest.skip(f"this processor cannot run {name}")
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    tests = [str(Path(__file__).with_name(f"test_{name}.py")) for name in RERUN]
    line = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
