"""These tests run on a GPU if there is one, and else under Triton's interpreter."""

import importlib.util
import os

import pytest

if not all(map(importlib.util.find_spec, ("torch", "triton"))):
    collect_ignore_glob = ["*"]
else:
    import torch

    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import.


@pytest.fixture(autouse=True)
def brisk_interpreter(monkeypatch):
    """The interpreter spends most of its time preparing the language again for each nested call."""
    if not os.environ.get("TRITON_INTERPRET"):
        return
    from triton.runtime import interpreter

    prepare, launch, prepared = interpreter._patch_lang, interpreter.GridExecutor.__call__, set()

    def prepare_once(function):
        if (is_ours := "tl" in function.__globals__) not in prepared:
            prepared.add(is_ours)
            return prepare(function)

    def launch_afresh(*arguments, **options):
        prepared.clear()
        return launch(*arguments, **options)

    monkeypatch.setattr(interpreter, "_patch_lang", prepare_once)
    monkeypatch.setattr(interpreter.GridExecutor, "__call__", launch_afresh)


@pytest.fixture
def place():
    """Where tensors lie that are on the first GPU."""
    return "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda:0"


@pytest.fixture
def two_gpus():
    """Two names for one GPU, where there is only one."""
    return ["cuda:0", "cuda" if torch.cuda.device_count() == 1 else "cuda:1"]


@pytest.fixture
def free_memory(monkeypatch):
    """Sets how much memory GPUs seem to have."""
    from fleetmeans.data.gpu import device

    def limit(size):
        monkeypatch.setattr(device, "_gpus", {})
        monkeypatch.setattr(device.Gpu, "free_bytes", lambda _: size)

    return limit
