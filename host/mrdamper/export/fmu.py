"""The model as an FMI 2.0 co-simulation FMU: the C export, wrapped, described and compiled."""

import io
import math
import uuid
import zipfile
from collections.abc import Mapping

from mrdamper.export.c import c_sources
from mrdamper.export.compilers import compile_libraries
from mrdamper.export.context import Bundle, ExportContext
from mrdamper.toolchain.c import CTranslator

#: Each unit's factor to SI, and its powers of the base units, with any offset.
_UNITS: Mapping[str, tuple[float, Mapping[str, float]]] = {
    "mm": (1e-3, {"m": 1}),
    "mm/s": (1e-3, {"m": 1, "s": -1}),
    "1/mm": (1e3, {"m": -1}),
    "N": (1.0, {"kg": 1, "m": 1, "s": -2}),
    "N/mm": (1e3, {"kg": 1, "s": -2}),
    "N.s/mm": (1e3, {"kg": 1, "s": -1}),
    "kg": (1.0, {"kg": 1}),
    "s": (1.0, {"s": 1}),
    "A": (1.0, {"A": 1}),
    "V": (1.0, {"kg": 1, "m": 2, "s": -3, "A": -1}),
    "degC": (1.0, {"K": 1, "offset": 273.15}),
    "1/K": (1.0, {"K": -1}),
}
_SPELT = {"N s/mm": "N.s/mm", "C": "degC"}


def write_fmu(context: ExportContext) -> Bundle:
    name = context.name
    sources = c_sources(context)
    settings = _settings(context)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(sources.values()))}}}"
    sources[f"{name}_fmi2.h"] = context.render("fmi2.h")
    sources[f"{name}_fmu.c"] = context.render("fmu.c", guid=guid, settings=settings)
    libraries, warnings = compile_libraries(name, sources, context.platforms)
    description = context.render("description.xml", guid=guid, settings=settings, units=_UNITS)
    beside = {
        context.vectors_name: context.vectors_csv(),
        f"{name}_fmu_readme.txt": context.readme("fmu", libraries=libraries),
    }
    inside: dict[str, str | bytes] = {
        "modelDescription.xml": description,
        **libraries,
        **{f"sources/{file}": text for file, text in sources.items()},
        **{f"documentation/{file}": text for file, text in beside.items()},
    }
    check = {f"{name}_fmu_check.py": context.render("fmu_check.py")}
    return Bundle({f"{name}.fmu": _zipped(inside), **check, **beside}, warnings)


def _settings(context: ExportContext) -> list[dict[str, object]]:
    """The FMU's parameters, in the order of their value references."""
    model = context.model
    member = CTranslator(model.equations.step, context.name).name
    limits = {parameter.name: parameter.limits for parameter in model.equations.parameters}
    rows = [(f"parameters.{member(row[0])}", *row) for row in context.parameters()] + [
        (name, name, getattr(model, name), unit, meaning)
        for name, unit, meaning in (
            ("reference_position_mm", "mm", "the displacement at which the spring is slack"),
            ("force_offset_n", "N", "added to the force"),
        )
    ]
    return [
        {
            "member": path,
            "name": name,
            "value": value,
            "unit": _SPELT.get(unit, unit),
            "meaning": meaning,
            **{
                side: limit if math.isfinite(limit) else None
                for side, limit in zip(
                    ("min", "max"), limits.get(name, (math.nan,) * 2), strict=True
                )
            },
        }
        for path, name, value, unit, meaning in rows
    ]


def _zipped(files: Mapping[str, str | bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # Undated, so that one model gives one archive.
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
