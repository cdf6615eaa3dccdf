"""How functions are compiled: serial, without the GIL, on first use, and cached where that is possible."""

import gc
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba import config, njit, types
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from rsclass.base.log import log

# numba's cache misses a change to a function that is called from another file. The cache's file names come
# from qualified names, so a checksum of all compiled modules in those keeps an upgrade from running old code.
_SOURCES = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
_CHECKSUM = zlib.crc32(b"".join(source for source in _SOURCES if b"rsclass.base.jit" in source))


def _is_ours(compiling: event.Event) -> bool:
    return compiling.data["dispatcher"].py_func.__module__.startswith("rsclass.")


class _Announcer(event.Listener):
    """Explains the pause, once, when numba starts on a function of ours that it has not cached."""

    log_warnings = False

    def on_start(self, started: event.Event) -> None:
        if not self.log_warnings and _is_ours(started):
            self.log_warnings = True
            log.info("Compiling for this processor; the first run takes a few seconds longer.")

    def on_end(self, ended: event.Event) -> None:
        pass


class _CollectorPause(event.Listener):
    """numba makes millions of objects, and searching them for garbage takes a sixth of its time."""

    depth, was_enabled = 0, False

    def on_start(self, started: event.Event) -> None:  # numba compiles on one thread at a time
        if not self.depth:
            self.was_enabled = gc.isenabled()
        self.depth += 1
        if _is_ours(started):
            gc.disable()

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        if not self.depth and self.was_enabled:
            gc.enable()


event.register("numba:compile", _Announcer())
event.register("numba:compile", _CollectorPause())


class _CheckedFile:
    """numba's cache of one function, with a checksum: damaged machine code would crash, or be wrong."""

    def __init__(self, file: IndexDataCacheFile) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, data: Any) -> None:
        content = dumps(data)
        self._file.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        """None if the entry is missing or damaged, and numba then compiles it."""
        with suppress(Exception):  # a damaged pickle can raise anything
            if (entry := self._file.load(key)) is None:
                return None
            checksum, content = entry
            if checksum == zlib.crc32(content):
                return pickle.loads(content)
        self.flush()
        return None


class _Cache(FunctionCache):
    """numba would first load its whole compiler, a sixth of a small job. Cached code needs none of it."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


class _StepCompiler(Compiler):
    """Leaves a step as LLVM's source. numba would optimise it and make machine code, which is never run."""

    def compile_extra(self, function: Callable) -> Any:
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_functions = lambda module: None
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        self.state.flags.no_compile = True
        # numba files the result under its entry point, which must be a built-in method of its own.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [library])
        return result


_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable) -> Any:
    """Compile ``function`` with numba. Arithmetic stays IEEE: the error bounds rely on it."""
    function.__qualname__ += f"_{_CHECKSUM:08x}_{BYTES}"  # numba's key does not tell lane widths apart
    dispatcher: Any = njit(function, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        cache: Any = _Cache(function)
        cache._cache_file = _CheckedFile(cache._cache_file)
        dispatcher._cache = cache
    return dispatcher


def inlined(function: Callable) -> Any:
    """Compile a step of other compiled functions. It cannot allocate, and must not be called from Python."""
    dispatcher: Any = njit(
        function,
        forceinline=True,
        no_cpython_wrapper=True,
        _nrt=False,
        pipeline_class=_StepCompiler,
        **_OPTIONS,
    )
    # numba would compile the step again for each constant that it is ever given.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(types.unliteral, args)), kws)
    return dispatcher


_HOST = config.CPU_NAME is None and config.CPU_FEATURES is None


# The width of a value in ``svm/simd``.
BYTES = 256 if _HOST and binding.get_host_cpu_features().get("avx512f") else 64
