"""How functions are compiled: serial, without the GIL, on first use, and cached where that is possible.

Only rsclass.base.jit uses numba's private names.
"""

import gc
import pickle
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from llvmlite import binding, ir
from numba import __version__, config, njit, types
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps
from numba.extending import is_jitted

from rsclass.base.log import log

LONGEST_WAIT = 20  # seconds, for another process that is compiling the same function

# numba's cache misses a change to a function that is called from another file. The cache's file names come
# from qualified names, so a checksum of all compiled modules in those keeps an upgrade from running old code.
# They are those that name this module, as its own docstring does.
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
            if not gc.get_freeze_count():  # moves numba's objects to the oldest generation, unsearched
                gc.freeze()
                gc.unfreeze()
            gc.enable()


event.register("numba:compile", _Announcer())
event.register("numba:compile", _CollectorPause())


class _CheckedFile:
    """numba's cache of one function, with a checksum: damaged machine code would crash, or be wrong.

    An entry also says what it is for. numba writes its index first, and a kill can leave an old file there.
    """

    def __init__(self, file: IndexDataCacheFile) -> None:
        self._file, self.flush = file, file.flush

    def save(self, key: Any, data: Any) -> None:
        content = dumps(((__version__, key), data))
        self._file.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        """None if the entry is missing or damaged, and numba then compiles it."""
        with suppress(Exception):  # a damaged pickle can raise anything
            if (entry := self._file.load(key)) is None:
                return None
            checksum, content = entry
            if checksum == zlib.crc32(content):
                purpose, data = pickle.loads(content)
                if purpose == (__version__, key):
                    return data
        self.flush()
        return None


@cache
def _link_runtime() -> None:
    """Tell LLVM where numba's C functions are. numba would also compile others, which cached code holds."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _Cache(FunctionCache):
    """numba would first load its whole compiler, a sixth of a small job. Cached code needs none of it."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFile(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        _link_runtime()
        return self._load_overload(sig, target_context)


# They serve closures, with blocks, literal_unroll and parallel loops, or fuse operations on whole arrays.
_NEEDLESS_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "inline_inlinables",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "nopython_rewrites",
    "annotate_types",
    "dump_parfor_diagnostics",
}
_FREEING_PASS = "ir_legalization"  # it marks where each variable is freed


class _Compiler(Compiler):
    """numba's compiler, less the work that makes our code no faster."""

    unrolls_loops = True

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        needless = _NEEDLESS_PASSES if self.state.flags.nrt else {*_NEEDLESS_PASSES, _FREEING_PASS}
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in needless]
        return [pipeline]

    def compile_extra(self, function: Callable) -> Any:
        self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        self.state.library.enable_object_caching()
        self.choose_optimisation(self.state.library)
        return super().compile_extra(function)

    def choose_optimisation(self, library: Any) -> None:
        """numba optimises three times. The first two rounds only help it to drop reference counts."""
        add_source = library.add_ir_module

        def add_module(module: ir.Module) -> None:
            if module.name == "wrapper":  # it only unpacks the arguments, and is a third of the code
                for function in module.functions:
                    if not function.is_declaration:
                        function.attributes.add("noinline")
                        function.attributes.add("optnone")
            add_source(module)

        def optimise() -> None:
            options = binding.create_pipeline_tuning_options(speed_level=3)
            options.loop_vectorization, options.slp_vectorization = True, False
            options.loop_unrolling = self.unrolls_loops
            builder = binding.create_pass_builder(library.codegen._tm, options)
            builder.getModulePassManager().run(library._final_module, builder)

        library.add_ir_module = add_module
        if not self.state.flags.nrt:
            library._optimize_functions = lambda module: None
            library._optimize_final_module = optimise


class _CompilerWithoutUnrolling(_Compiler):
    unrolls_loops = False


class _StepCompiler(_Compiler):
    """Leaves a step as LLVM's source. numba would optimise it and make machine code, which is never run."""

    def choose_optimisation(self, library: Any) -> None:
        library._optimize_functions = lambda module: None
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)

    def compile_extra(self, function: Callable) -> Any:
        self.state.flags.no_compile = True
        # numba files the result under its entry point, which must be a built-in method of its own.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Any other name that allocates fails to compile, with "NRT required but not enabled". Add it here.
_ALLOCATORS = {"empty", "empty_like", "zeros", "ones", "full", "arange", "copy", "astype", "flatnonzero"}


def _allocates(function: Callable) -> bool:
    """Whether it makes or returns arrays, itself or in a call. Only then need it count references."""
    names = set(function.__code__.co_names) - {function.__name__}
    called = (
        value.py_func for name, value in function.__globals__.items() if name in names and is_jitted(value)
    )
    returns_array = "ndarray" in str(function.__annotations__.get("return"))
    return returns_array or bool(names & _ALLOCATORS) or any(map(_allocates, called))


def compiled(function: Callable, compiler: type = _Compiler) -> Any:
    """Compile ``function`` with numba. Arithmetic stays IEEE: the error bounds rely on it."""
    function.__qualname__ += f"_{_CHECKSUM:08x}_{BYTES}"  # numba's key does not tell lane widths apart
    dispatcher: Any = njit(function, pipeline_class=compiler, **_OPTIONS)
    load_or_compile = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        """One process at a time: two would do the work twice, and numba could mix up their entries."""
        with global_compiler_lock, ExitStack() as stack:
            dispatcher.targetoptions["_nrt"] = _allocates(function)
            with suppress(RuntimeError, OSError):  # with no folder to write in, each compiles for itself
                dispatcher._cache = _Cache(function)
                lock = FileLock(Path(dispatcher.stats.cache_path, f"{function.__name__}.lock"))
                stack.enter_context(lock.acquire(LONGEST_WAIT, poll_interval=0.01))
            return load_or_compile(signature)

    # Python gets stack from the system in small pieces, and numba's deep calls would spend a tenth of their
    # time on taking and returning those. A large frame gets a large piece, with room for them all.
    in_turn.__code__ = in_turn.__code__.replace(co_stacksize=2**15)
    dispatcher.compile = in_turn
    return dispatcher


def compiled_without_unrolling(function: Callable) -> Any:
    """For a large function whose time goes to long loops over lanes. It compiles sooner, and runs as fast."""
    return compiled(function, _CompilerWithoutUnrolling)


def has_empty_cache(function: Any) -> bool:
    """Whether a compiled ``function`` can be cached, and has not been since the code last changed."""
    with suppress(RuntimeError):
        return not any(Path(_Cache(function.py_func).cache_path).glob(f"*.{function.__qualname__}-*.nbi"))
    return False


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
