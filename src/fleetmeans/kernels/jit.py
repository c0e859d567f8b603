"""How kernels are compiled. No other module sets a Numba option.

A kernel has one signature, read from its annotations, so no dtype or layout of the user's data
compiles anything. Kernels allocate nothing and so count no references; callers pass scratch.
"""

import contextlib
import logging
import os
import threading
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock

from .cache import cache_folder, discard_if_damaged, seal

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath flag is set: NaN checks and the order of sums are part of being exact.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_kernels: list["Kernel"] = []
_lock = threading.RLock()


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if typing.get_origin(annotation) is typing.Annotated:
        dtype, n_axes = annotation.__metadata__
        return types.Array(getattr(types, dtype), n_axes, "C")
    return types.BaseTuple.from_types(_numba_types(annotation), annotation)


def _numba_types(annotated: Any) -> tuple[Any, ...]:
    hints = typing.get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


class _CompileNotice(event.Listener):
    """Says once that compiling has begun. Loading from the cache raises no such event."""

    compiled = said = False

    def on_start(self, _: Any) -> None:
        self.compiled = True
        if not _CompileNotice.said:
            _CompileNotice.said = True
            kept = cache_folder() is not None
            logging.getLogger("fleetmeans").warning(
                "fleetmeans is compiling its kernels for this processor, which takes some seconds. "
                + ("Later runs reuse them." if kept else "Set NUMBA_CACHE_DIR to keep them.")
            )

    def on_end(self, _: Any) -> None:
        pass


class Kernel:
    """A function that Python calls, loaded or compiled on its first call."""

    trusts_callers = True  # Tests turn this off, so that every call's types are checked.

    def __init__(self, function: Callable[..., Any], is_hot: bool = False) -> None:
        self.function, self._is_hot = function, is_hot
        self._entry: Any = None
        self.dispatcher: Any = None
        self.family = function.__module__.rpartition(".")[0]
        _kernels.append(self)

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is not None:
            return self._entry(*arguments)
        if self.dispatcher is None:
            self._load_with_family()
        result = self.dispatcher(*arguments)
        if self._is_hot and self.trusts_callers:
            (compiled,) = self.dispatcher.overloads.values()
            self._entry = compiled.entry_point
        return result

    def _load_with_family(self) -> None:
        notice = _CompileNotice()
        with _lock, event.install_listener("numba:compile", notice):
            self.load()
            # One wait for all kernels of a folder and its parent, so that later jobs have none.
            if notice.compiled and cache_folder() is not None:
                for other in _kernels:
                    if other.family in (self.family, __package__):
                        other.load()

    def load(self) -> None:
        if self.dispatcher is not None:
            return
        if (cache := cache_folder()) is None:
            self.dispatcher = self._compiled(None)
            return
        folder = cache / f"{self.function.__module__}.{self.function.__name__}"
        is_kept = discard_if_damaged(folder)
        try:
            self.dispatcher = self._compiled(folder)
        except OSError:  # The disk is full, or the folder is someone else's.
            self.dispatcher = self._compiled(None)
        if not is_kept:
            seal(folder)

    def _compiled(self, folder: Path | None) -> Any:
        dispatcher, signature = numba.njit(**_OPTIONS)(self.function), _numba_types(self.function)
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                config.CACHE_DIR = users_folder
            _load_quickly(dispatcher, signature)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher


def _load_quickly(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Numba's own load first imports all that it can compile, which takes longer than a small fit.

    These names are private to Numba. Without them, `compile` loads the kernel in the usual way.
    """
    with contextlib.suppress(AttributeError), global_compiler_lock:
        if cached := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(cached)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, Kernel(function))


def hot_kernel(function: Function) -> Function:
    """As `kernel`, but types are checked only on the first call: that holds the GIL for long.

    Every array that it is given must be one that fleetmeans made.
    """
    return cast(Function, Kernel(function, is_hot=True))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """As `helper`, for a function that runs once a row: its arguments are never copied."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def _unlock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
