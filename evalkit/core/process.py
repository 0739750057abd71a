"""Tuning of the allocator and the interpreter, for evalkit's own processes: the command and a server's workers.

Nothing else may call it, since a program that imports evalkit has its own needs. Each setting gains at least 5% on some
benchmark, as docs/speed.md lists.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import NoReturn

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MMAP_BYTES = 31 << 20


def run_command(main: Callable[[], int], name: str) -> NoReturn:
    """Run the command of this name, before NumPy is imported, and exit with its status."""
    # Idle BLAS threads otherwise spin for a while after NumPy's import, on a core that parsing needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    if name != "serve":
        # Looking for garbage among the objects of imports, as they load, would slow a small run.
        gc.set_threshold(200_000)
        _keep_freed_memory()
    if name == "abtest":
        # Arrow reads the log and NumPy adds it up. With one allocator, each can reuse what the other has freed.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    statuses: list[int] = []
    atexit.register(_leave, statuses)
    statuses.append(main())
    sys.exit(statuses[0])


def tune_numpy() -> None:
    """For a command that is about to start its work."""
    import numpy

    # SciPy's import touches every attribute of NumPy, and these two take a third of its time to load.
    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)


def tune_worker() -> None:
    """For a process that answers calls."""
    # A small call takes the interpreter lock many times, and beside a long job would wait 5 ms for each.
    sys.setswitchinterval(0.0005)
    _keep_freed_memory()


def settle_worker() -> None:
    """Once it has started. A full collection stops every call, and most of it would go over what start-up has made."""
    gc.collect()
    gc.freeze()


def _keep_freed_memory() -> None:
    """Each block's arrays would otherwise go back to the kernel, and be faulted in again for the next block."""
    _set_allocator(_M_MMAP_THRESHOLD, _MMAP_BYTES)
    _set_allocator(_M_TRIM_THRESHOLD, 2 * _MMAP_BYTES)


def _set_allocator(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        # Only glibc has this function.
        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            set_option(option, value)


def _leave(statuses: list[int]) -> None:
    """The last exit handler to run. It skips taking the interpreter apart."""
    if statuses:
        # Only a command that has already failed has output left.
        with suppress(OSError):
            sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])
