"""Runs a model for many parameter sets at once, in the lanes of the processor's vector unit.

A step waits on its own last result, so one set leaves most of a core idle. Eight cost little more.
"""

import ctypes
import functools
import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

from mrdamper.arrays import Floats, Indices
from mrdamper.files import cache_folder, replacing_cached
from mrdamper.models import vector_ir, vector_math
from mrdamper.models.model import Model
from mrdamper.models.vector_ir import ALL_LANES, LANES, MASK, REAL

_LOCK = threading.Lock()
_COMPILER_FILES = (__file__, vector_ir.__file__, vector_math.__file__)
_ARRAYS = (
    *("stated", "p", "states", "x", "v", "u", "temperature"),
    *("edges", "intervals", "forces", "row_starts"),
)
_Kernel = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(_ARRAYS), ctypes.c_int64)

#: For each run, for each sample: warm the coefficients, step, and give each lane's force its row.
_LOOP = """
define void @{symbol}({arrays}, i64 %runs) #0 {{
entry:
  %has_temperature = icmp ne ptr %temperature, null
  br label %next_run
next_run:
  %run = phi i64 [0, %entry], [%later_run, %next_sample]
  %later_run = add i64 %run, 1
  %runs_left = icmp slt i64 %run, %runs
  br i1 %runs_left, label %start_run, label %done
start_run:
  {first}
  {stop}
  {dt}
  %s = getelementptr [{states} x {real}], ptr %states, i64 %run
  br label %next_sample
next_sample:
  %at = phi i64 [%first, %start_run], [%later, %step]
  %later = add i64 %at, 1
  %samples_left = icmp slt i64 %at, %stop
  br i1 %samples_left, label %sample, label %next_run
sample:
  br i1 %has_temperature, label %warm, label %step
warm:
  {warming}
  br label %step
step:
  {channels}
  %force = call {real} {step}(ptr %p, ptr %s, {real} %x_now, {real} %v_now, {real} %u_now,
                              {real} %dt, {mask})
  {stores}
  br label %next_sample
done:
  ret void
}}
attributes #0 = {{ nounwind "prefer-vector-width"="512" "min-legal-vector-width"="512" }}
"""


def run_sets(
    model: Model,
    values: Floats,
    states: Floats,
    channels: Sequence[Floats | None],
    edges: Indices,
    intervals_s: Floats,
) -> Floats:
    """Force as (sets, samples), from `values` as (sets, parameters). It releases the GIL.

    `channels` are position, velocity, drive and temperature, of which the last may be None.
    `states`, as (runs, sets, states), are where the runs start, and are left where they end.
    """
    with _LOCK:
        kernel = _kernel_of(model)
    samples = int(edges[-1])
    shared = [c if c is None else np.ascontiguousarray(c, np.float64) for c in channels]
    if any(c is not None and c.shape != (samples,) for c in shared):
        raise ValueError("Each channel needs one value for each sample.")
    shared += [np.ascontiguousarray(edges, np.int64), np.ascontiguousarray(intervals_s, np.float64)]
    force_n = np.empty((len(values), samples))
    for first in range(0, len(values), LANES):
        # Spare lanes repeat the last set.
        rows = np.minimum(np.arange(first, first + LANES, dtype=np.int64), len(values) - 1)
        stated, working = _in_lanes(values[rows]), _in_lanes(values[rows])
        lanes = _in_lanes(states[:, rows])
        arrays = (stated, working, lanes, *shared, force_n, rows * samples)
        kernel(*(None if a is None else a.ctypes.data for a in arrays), len(edges) - 1)
        states[:, rows] = lanes.swapaxes(-1, -2)
    return force_n


def _in_lanes(by_set: Floats) -> Floats:
    """A copy with the sets last, aligned as a vector must be."""
    buffer = np.empty(by_set.size + LANES)
    start = -buffer.ctypes.data % (8 * LANES) // 8
    lanes = buffer[start : start + by_set.size].reshape(*by_set.shape[:-2], -1, LANES)
    lanes[...] = by_set.swapaxes(-1, -2)
    return lanes


@functools.cache
def _kernel_of(model: Model) -> Callable[..., None]:
    symbol = f"run_{_digest(model)}"
    machine, engine = _target()
    cached = cache_folder("models") / f"{symbol}.o"
    if not cached.exists():
        with replacing_cached(cached) as scratch:
            scratch.write_bytes(_machine_code(_source(model, symbol), machine))
    engine.add_object_file(llvm.ObjectFileRef.from_data(cached.read_bytes()))
    engine.finalize_object()
    return _Kernel(engine.get_function_address(symbol))


@functools.cache
def _target() -> tuple[llvm.TargetMachine, llvm.ExecutionEngine]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True
    )
    return machine, llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


def _machine_code(source: str, machine: llvm.TargetMachine) -> bytes:
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _digest(model: Model) -> str:
    """Of everything that the machine code depends on."""
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    parts: list[object] = [processor, llvm.llvm_version_info, model.parameter_names, model.states]
    parts += [model.slope_names, *(Path(file).read_bytes() for file in _COMPILER_FILES)]
    for function in model.functions():
        code = function.__code__
        reached = (function.__globals__.get(name) for name in code.co_names)
        parts += [code.co_code, code.co_consts, code.co_names]
        parts += [c for c in reached if isinstance(c, int | float)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _at_temperature(stated: float, slope: float, reference_c: float, now_c: float) -> float:
    return stated * math.exp(slope * (now_c - reference_c))


def _source(model: Model, symbol: str) -> str:
    module = vector_ir.Module({"Parameters": model.parameter_names, "State": model.states})
    loop = _LOOP.format(
        symbol=symbol,
        arrays=", ".join(f"ptr noalias %{name}" for name in _ARRAYS),
        real=REAL,
        mask=f"{MASK} {ALL_LANES}",
        states=len(model.states),
        first=_loaded("first", "i64", "edges", "%run"),
        stop=_loaded("stop", "i64", "edges", "%later_run"),
        dt=_in_every_lane("dt", "intervals", "%run"),
        warming=_warming(model, module),
        channels="\n".join(_in_every_lane(f"{name}_now", name, "%at") for name in "xvu"),
        step=module.symbol_of(model.functions()[-1]),
        stores="\n".join(map(_force_stored, range(LANES))),
    )
    return f"{module}\n{loop}"


def _warming(model: Model, module: vector_ir.Module) -> str:
    lines = [_in_every_lane("now_c", "temperature", "%at")]
    for name, slope in model.slope_names.items():
        places = [model.parameter_names.index(n) for n in (name, slope, "reference_temperature")]
        lines += [_loaded(f"{name}.{at}", REAL, "stated", at) for at in places]
        given = "".join(f"{REAL} %{name}.{at}, " for at in places)
        lines += [
            f"%{name}.warm = call {REAL} {module.symbol_of(_at_temperature)}"
            f"({given}{REAL} %now_c, {MASK} {ALL_LANES})",
            f"%{name}.target = getelementptr {REAL}, ptr %p, i64 {places[0]}",
            f"store {REAL} %{name}.warm, ptr %{name}.target",
        ]
    return "\n".join(lines)


def _loaded(name: str, kind: str, array: str, index: int | str) -> str:
    return f"""%{name}.address = getelementptr {kind}, ptr %{array}, i64 {index}
        %{name} = load {kind}, ptr %{name}.address"""


def _in_every_lane(name: str, array: str, index: str) -> str:
    return f"""{_loaded(f"{name}.one", "double", array, index)}
        %{name}.first = insertelement {REAL} poison, double %{name}.one, i32 0
        %{name} = shufflevector {REAL} %{name}.first, {REAL} poison,
                                <{LANES} x i32> zeroinitializer"""


def _force_stored(lane: int) -> str:
    return f"""{_loaded(f"start{lane}", "i64", "row_starts", lane)}
        %row{lane} = getelementptr double, ptr %forces, i64 %start{lane}
        %cell{lane} = getelementptr double, ptr %row{lane}, i64 %at
        %force{lane} = extractelement {REAL} %force, i32 {lane}
        store double %force{lane}, ptr %cell{lane}"""
