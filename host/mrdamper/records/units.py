"""Units as laboratories spell them. Pint, which is slow to load, is asked only about rare ones."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from mrdamper.errors import InputError
from mrdamper.messages import option

GRAVITY_M_S2 = 9.80665
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"

_POUND_N = 0.45359237 * GRAVITY_M_S2


@dataclass(frozen=True)
class Unit:
    """A value in this unit is `value * factor + offset` in `base`."""

    base: str
    factor: float = 1.0
    offset: float = 0.0


_SPELLINGS = {
    "s": {
        "s sec secs second seconds seg sek с сек 秒": 1.0,
        "ms msec millisecond milliseconds millis мс 毫秒": 1e-3,
        "us usec microsecond microseconds micros": 1e-6,
        "ns": 1e-9,
        "min minute minutes": 60.0,
        "h hr hour hours": 3600.0,
        "d day days": 86_400.0,
    },
    "mm": {
        "mm millimeter millimeters millimetre millimetres мм 毫米": 1.0,
        "um micron microns": 1e-3,
        "cm см": 10.0,
        "m meter meters metre metres м 米": 1e3,
        "in inch inches": 25.4,
        "mil mils thou": 0.0254,
        "ft foot feet": 304.8,
    },
    "N": {
        "n newton newtons н 牛": 1.0,
        "dan": 10.0,
        "kn kilonewton kilonewtons кн 千牛": 1e3,
        "lbf lb_f lb-f lb lbs pound pounds": _POUND_N,
        "kip kips klbf": 1e3 * _POUND_N,
        "gf": 1e-3 * GRAVITY_M_S2,
        "kgf kg_f kg-f kg kp кгс": GRAVITY_M_S2,
        "tf": 1e3 * GRAVITY_M_S2,
    },
    "mm/s": {"ips": 25.4, "mps": 1e3, "mmps": 1.0},
    "m/s2": {"g g's": GRAVITY_M_S2, "gal": 0.01},
    "V": {"v volt volts vdc в": 1.0, "mv": 1e-3},
    "A": {"a amp amps ampere amperes а": 1.0, "ma ма": 1e-3},
    "Hz": {"hz sps samples/s 1/s": 1.0, "khz": 1e3},
}
_ANY_CASE = {
    spelling: Unit(base, factor)
    for base, groups in _SPELLINGS.items()
    for spellings, factor in groups.items()
    for spelling in spellings.split()
} | {
    spelling: unit
    for spellings, unit in {
        "c °c degc celsius": Unit("°C"),
        "f °f degf fahrenheit": Unit("°C", 5 / 9, -160 / 9),
        "k kelvin": Unit("°C", 1.0, -273.15),
    }.items()
    for spelling in spellings.split()
}
_EXACT_CASE = {"mN": Unit("N", 1e-3), "MN": Unit("N", 1e6), "S/s": Unit("Hz")}
_PINT_NAMES = {"m/s2": "m/s**2"}


def common_unit(text: str) -> Unit | None:
    """The unit that `text` names, if it is a common one."""
    text = unicodedata.normalize("NFKC", text).strip().rstrip(".")
    if text in _EXACT_CASE:
        return _EXACT_CASE[text]
    text = re.sub(r"[\s^*]|(?<=deg)_", "", text.lower().replace("μ", "u").replace("−", "-"))
    if text in _ANY_CASE:
        return _ANY_CASE[text]
    # Fold mm_s, m/s/s and m·s-2 into the shape of m/s2.
    text = re.sub(r"[·.]?s-([12])$", r"/s\1", text.replace("_per_", "/").replace("_", "/"))
    parts = re.fullmatch(r"(\w+)/([a-z]+)(1|2|/\2)?", text)
    length, time = (_ANY_CASE.get(part) for part in parts.group(1, 2)) if parts else (None, None)
    if not (parts and length and time and (length.base, time.base) == ("mm", "s")):
        return None
    if parts[3] in (None, "1"):
        return Unit("mm/s", length.factor / time.factor)
    return Unit("m/s2", length.factor / 1e3 / time.factor**2)


def find_unit(text: str, bases: tuple[str, ...]) -> Unit | None:
    """The unit that `text` names, if it converts to one of `bases`."""
    unit = common_unit(text) or _rare_unit(text, bases)
    return unit if unit and unit.base in bases else None


def split_factor(text: str) -> tuple[float, str]:
    """`-980.665N` as (-980.665, "N"). A bare sign is a factor too."""
    parts = re.fullmatch(rf"\s*({NUMBER}|[-+])?\s*\*?\s*(.*?)\s*", text, re.DOTALL)
    assert parts
    factor = float({None: "1", "+": "1", "-": "-1"}.get(parts[1], parts[1]))
    if factor == 0 or not math.isfinite(factor):
        raise InputError(f"The factor in {text!r} must be a finite number other than 0.")
    return factor, parts[2]


def parse_drive_levels(text: str) -> tuple[tuple[float, ...], Literal["V", "A"]]:
    """`0,0.25,0.5A` as levels and their unit. A level with no unit takes the last one's."""
    items = [re.fullmatch(rf"\s*({NUMBER})\s*([a-zA-Z]*)\s*", item) for item in text.split(",")]
    pairs = [(float(item[1]), item[2]) for item in items if item]
    units = [common_unit(spelling or pairs[-1][1]) for _, spelling in pairs]
    bases = {unit.base if unit else None for unit in units}
    finite = all(math.isfinite(level) for level, _ in pairs)
    if len(pairs) < len(items) or bases not in ({"V"}, {"A"}) or not finite:
        raise InputError(
            f"{option('drive_level')} {text} is not understood. Give a number with V or A, such "
            "as 0.5A, or a list, such as 0,0.25,0.5A."
        )
    levels = (level * unit.factor for (level, _), unit in zip(pairs, units, strict=True) if unit)
    return tuple(levels), "V" if bases == {"V"} else "A"


def _rare_unit(text: str, bases: tuple[str, ...]) -> Unit | None:
    if not re.fullmatch(r"[^\W\d]+(/[^\W\d]+(\^2)?)?", text):
        return None
    import pint

    for base in bases:
        try:
            converted = _registry().Quantity(1.0, text).to(_PINT_NAMES.get(base, base))
        except (pint.PintError, ValueError):
            continue
        return Unit(base, float(converted.magnitude)) if base != "°C" else None
    return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
