"""Has LLVM compile a module for a processor, keeps the result, and loads this computer's."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from mrdamper import cache

_LOCK = threading.Lock()


class Target(NamedTuple):
    """A processor, in LLVM's words, and how hard to optimise for it."""

    triple: str
    cpu: str
    features: str
    level: int


def this_computer(level: int) -> Target:
    features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features, level)


def object_file(target: Target, recipe: object, lower: Callable[[], Any]) -> bytes:
    """`lower` gives the module, and is called only if the cache has nothing for `recipe`."""

    def build() -> bytes:
        machine, module = _machine(target), llvm.parse_assembly(str(lower()))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(target.level)
        tuning.loop_vectorization = tuning.slp_vectorization = False  # They only take time.
        tuning.loop_unrolling = target.triple == llvm.get_process_triple()
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        return bytes(machine.emit_object(module))

    return cache.cached("objects", (target, _own_version(), recipe), build)


def load(target: Target, recipe: object, lower: Callable[[str], Any]) -> int:
    """The address of the function to which `lower` gives the name that it is handed."""
    symbol = f"entry_{cache.digest(recipe)}"
    with _LOCK:
        engine = _engine()
        if not engine.get_function_address(symbol):
            code = object_file(target, symbol, lambda: lower(symbol))
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
        return int(engine.get_function_address(symbol))


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    is_host = target.triple == llvm.get_process_triple()
    placing = {"jit": True} if is_host else {"codemodel": "small"}
    kind = llvm.Target.from_triple(target.triple)
    return kind.create_target_machine(target.cpu, target.features, **placing)


@functools.cache
def _engine() -> Any:
    """It owns the code's memory."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(this_computer(0)))


@functools.cache
def _own_version() -> str:
    texts = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return cache.digest((llvm.llvm_version_info, texts))
