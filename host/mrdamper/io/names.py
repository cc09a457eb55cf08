"""What column headings mean: their units, and the words for each quantity in several languages."""

import re
import unicodedata
from dataclasses import dataclass

from mrdamper.records.units import common_unit

_FIRST_IDEOGRAPH = "一"
# Arduino sketches head their clock with the function that they read it from.
_BARE_CLOCK = re.compile(r"(millis|micros|(?:milli|micro)?seconds)(?:\(\))?", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnRole:
    """A quantity that a column can hold. `name` is also its flag.

    A heading names it if one of its words begins with one of `stems`, or if it is just a symbol.
    """

    name: str
    bases: tuple[str, ...]
    usual_units: str
    stems: tuple[str, ...]
    symbols: tuple[str, ...]

    def is_spelled_in(self, heading: str) -> bool:
        # Chinese, Japanese and Korean join words with no space: 阻尼力 is damping force.
        joined = tuple(stem for stem in self.stems if stem >= _FIRST_IDEOGRAPH)
        return any(word.startswith(self.stems) or word.endswith(joined) for word in words(heading))

    def is_named_by(self, heading: str) -> bool:
        last_part = heading.rsplit(".", 1)[-1]
        return self.is_spelled_in(heading) or "".join(words(last_part)) in self.symbols


def _role(name: str, bases: str, usual_units: str, stems: str, symbols: str) -> ColumnRole:
    return ColumnRole(
        name, tuple(bases.split()), usual_units, (*stems.split(),), (*symbols.split(),)
    )


TIME = _role(
    "time",
    "s",
    "s, ms or min",
    "time elapsed runtime zeit laufzeit prufzeit tiempo tempo temps czas tijd врем 时间 時間 시간",
    "t tout tt xvalue",
)
DISPLACEMENT = _role(
    "displacement",
    "mm",
    "mm, cm, m or in",
    "disp dist pos stroke travel extension deflection lvdt weg verschiebung desplaz desloc deplac "
    "spostam curso carrera перемещ 位移 変位 변위",
    "x d u y z s",
)
VELOCITY = _role(
    "velocity",
    "mm/s",
    "mm/s, m/s or in/s",
    "vel speed geschw vitesse скорост 速度",
    "v xdot dx",
)
FORCE = _role(
    "force",
    "N",
    "N, kN, lbf or kgf",
    "forc load kraft standardkraft fuerza forza carga charge kracht сил усили 力 载荷 荷重 하중",
    "f p fd",
)
DRIVE = _role(
    "drive",
    "A V",
    "V, A or mA",
    "drive curr volt coil strom spannung corrente corriente courant tensao tensione ток 电流 電流",
    "i u v",
)
TEMPERATURE = _role("temperature", "°C", "C, F or K", "temp 温度", "t")
ACCELERATION = _role(
    "acceleration",
    "m/s2",
    "g, m/s2 or cm/s2",
    "acc acel beschl 加速度",
    "a ag",
)
ROLES = (TIME, DISPLACEMENT, VELOCITY, FORCE, DRIVE, TEMPERATURE, ACCELERATION)

_NOT_MEASURED = (
    *("command", "cmd", "soll", "setpoint", "target", "demand", "desired", "ref", "consig"),
    *("error", "predict", "model", "simul", "limit", "peak", "max", "min", "supply"),
    *("wanted", "reachable"),
)


def words(heading: str) -> list[str]:
    """The words of a heading, in lower case and without accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c)
    )
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain).casefold())


def is_measured(heading: str) -> bool:
    """False for a command, a set point or the like, which often sits beside the measurement."""
    return not any(word.startswith(_NOT_MEASURED) for word in words(heading))


def split_heading(heading: str) -> tuple[str, str | None]:
    """`Force [kN]`, `F/kN`, `force_kn` and `Force in kN` as a name and a unit."""
    heading = " ".join(unicodedata.normalize("NFKC", heading).split())
    if re.search(r"(?: x|[×*/]) ?10+\b|\b10\^", heading):
        return heading, None  # "Force x10 (N)" may be ten times too large, or too small.
    if clock := _BARE_CLOCK.fullmatch(heading):
        return clock[1], clock[1].lower()
    brackets = list(re.finditer(r"[(\[{<]([^()\[\]{}<>]*)[)\]}>]", heading))
    for found in reversed(brackets):
        if common_unit(found[1]):
            name = f"{heading[: found.start()].strip(' _')} {heading[found.end() :].strip()}"
            return name.strip() or heading, found[1].strip()
    if brackets and brackets[-1].end() == len(heading):
        return heading[: brackets[-1].start()].strip() or heading, brackets[-1][1].strip() or None
    for joint in re.finditer(r" in |[ _/,:.-]+|(?<=[a-z])(?=[A-Z]|k[Ng])", heading):
        name, unit = heading[: joint.start()], heading[joint.end() :].rstrip("_")
        # Without brackets, "Sensor A" would be in amperes: the name must fit the unit.
        known = common_unit(unit)
        if known and any(known.base in role.bases and role.is_named_by(name) for role in ROLES):
            return name, unit
    return heading, None
