"""Compile generated functions and make them callable."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache, lru_cache, wraps
from typing import Any, Concatenate, ParamSpec

from llvmlite import binding as llvm
from llvmlite import ir

from howfar.codegen.builder import DOUBLE, INT, VOID, Array, Function, Pointer
from howfar.codegen.target import Target

P = ParamSpec("P")

_C_TYPES: dict[Any, Any] = {
    Array: ctypes.py_object,
    Pointer: ctypes.c_void_p,
    INT: ctypes.c_int64,
    DOUBLE: ctypes.c_double,
    VOID: None,
}
# Users' formulas can be many; a kernel that falls out is freed once no call holds it.
_KERNELS_KEPT = 512

_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child must not inherit LLVM in the middle of another thread's compilation.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


def new_function(target: Target, parameters: list[Any], returns: Any = VOID) -> Function:
    """Start a kernel, in a module of its own."""
    module = ir.Module()
    module.triple = target.triple
    return Function(module, target, "kernel", parameters, returns)


def kernel(emit: Callable[Concatenate[Target, P], Function]) -> Callable[Concatenate[Target, P], Any]:
    """Turn a function that emits a kernel into one that returns it compiled, once for each set of arguments.

    The kernel releases the GIL while it runs. Its `.address` lets another kernel call it.
    """

    @lru_cache(_KERNELS_KEPT)
    def compile_once(*args: Any, **kwargs: Any) -> Any:
        function = emit(*args, **kwargs)
        engine = llvm.create_mcjit_compiler(*_optimised(function))
        engine.finalize_object()
        address = engine.get_function_address(function.ir.name)
        compiled: Any = ctypes.CFUNCTYPE(*(_C_TYPES[kind] for kind in (function.returns, *function.parameters)))(
            address
        )
        compiled.address, compiled.keeps_alive = address, (engine, function.linked)
        return compiled

    @wraps(emit)
    def get(*args: Any, **kwargs: Any) -> Any:
        with _compiling:
            return compile_once(*args, **kwargs)

    return get


def assembly(function: Function) -> str:
    """Return a kernel as assembly text. The target need not be one that this CPU can run."""
    with _compiling:
        module, machine = _optimised(function)
        return str(machine.emit_assembly(module))


@cache
def _initialise(triple: str) -> None:
    if triple != llvm.get_process_triple():
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()


def _optimised(function: Function) -> tuple[Any, Any]:
    _initialise(function.target.triple)
    target = function.target
    machine = llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, target.features, opt=2, jit=True)
    module = llvm.parse_assembly(str(function.ir.module))
    module.data_layout = str(machine.target_data)
    module.verify()
    # The code is vectorised and unrolled as written, so a few passes do as well as the full pipeline, much sooner.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2)))
    return module, machine
