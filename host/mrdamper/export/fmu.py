"""The model as an FMI 2.0 co-simulation FMU: the C export, wrapped, described and compiled."""

import io
import math
import uuid
import zipfile
from collections.abc import Mapping

from mrdamper.export.c import CTranslator, c_sources
from mrdamper.export.compilers import compile_libraries
from mrdamper.export.context import Bundle, Handover

#: Each unit's factor to SI, and its powers of the base units.
_UNITS: Mapping[str, tuple[float, Mapping[str, int]]] = {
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
}


def write_fmu(handover: Handover) -> Bundle:
    name = handover.name
    sources = c_sources(handover)
    settings = _settings(handover)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(sources.values()))}}}"
    sources[f"{name}_fmi2.h"] = handover.render("fmi2.h")
    sources[f"{name}_fmu.c"] = handover.render("fmu.c", guid=guid, settings=settings)
    libraries, warnings = compile_libraries(name, sources, handover.platforms)
    description = handover.render("description.xml", guid=guid, settings=settings, units=_UNITS)
    beside = {
        handover.vectors_name: handover.vectors_csv(),
        f"{name}_fmu_readme.txt": handover.readme("fmu", libraries=libraries),
    }
    inside: dict[str, str | bytes] = {
        "modelDescription.xml": description,
        **libraries,
        **{f"sources/{file}": text for file, text in sources.items()},
        **{f"documentation/{file}": text for file, text in beside.items()},
    }
    check = {f"{name}_fmu_check.py": handover.render("fmu_check.py")}
    return Bundle({f"{name}.fmu": _zipped(inside), **check, **beside}, warnings)


def _settings(handover: Handover) -> list[dict[str, object]]:
    """The FMU's parameters, in the order of their value references."""
    model = handover.model
    member = CTranslator(model.equations, handover.name).name
    limits = {parameter.name: parameter.limits for parameter in model.equations.parameters}
    rows = [(f"parameters.{member(row[0])}", *row) for row in handover.parameters()] + [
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
            "unit": unit.replace(" ", "."),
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
