"""The posterior file: netCDF-4 in ArviZ's layout, with our own record in one attribute."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import h5py
import msgspec
import numpy as np

from mrdamper.analysis.bayes.outcome import Level
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.file_kinds import POSTERIOR
from mrdamper.files import replacing, without_folders
from mrdamper.schema import check_version, checked, parse_json
from mrdamper.warning import CodedWarning, coded

VERSION = 1

_AXES = ("chain", "draw")
_REMEDY = "Give a file written by `mrdamper bayes --out` or `mrdamper update --out`."


class _Parameter(msgspec.Struct):
    name: str
    unit: str
    variable: str


class _Header(msgspec.Struct):
    format: Literal["mrdamper-posterior"]
    version: int
    parameters: list[_Parameter]
    noise: dict[str, str]
    log_evidence: float | None
    log_evidence_error: float | None
    effective_samples: float
    levels: tuple[Level, ...]
    sampler: str
    seed: int
    trusted: bool
    warnings: list[str]
    vague: tuple[str, ...]
    subject: dict[str, Any]
    warning_codes: list[str] | None = None


def save_posterior(
    posterior: Posterior, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write a posterior as a netCDF file, which ArviZ opens too.

    Args:
        posterior: What to save.
        path: The file to write, usually ending in .nc.
        overwrite: Replace whatever file is there, even one that mrdamper did not write.

    Example:
        >>> mrdamper.save_posterior(mrdamper.load_posterior("damper.nc"), "copy.nc")
    """
    variables = _variable_names([*posterior.names, *(f"noise_{key}" for key in posterior.noise)])
    columns = [*posterior.samples.T, *posterior.noise.values()]
    # The adaptive sampler's many short chains lie end to end, and are dealt into four long ones.
    chains = 4 if posterior.sampler == "adaptive" and len(posterior.samples) % 4 == 0 else 1
    statistics = {
        "lp": posterior.log_likelihood + posterior.log_prior,
        "total_log_likelihood": posterior.log_likelihood,
        "log_prior": posterior.log_prior,
    }
    with (
        replacing(Path(path), POSTERIOR, overwrite) as scratch,
        h5py.File(scratch, "w", track_order=True) as file,
    ):
        file.attrs["mrdamper"] = msgspec.json.encode(
            _header(posterior, variables), enc_hook=lambda number: number.item()
        ).decode()
        _write_group(file, "posterior", dict(zip(variables, columns, strict=True)), chains)
        _write_group(file, "sample_stats", statistics, chains)
        _write_group(
            file, "prior", dict(zip(variables, posterior.prior_samples.T, strict=False)), 1
        )
        for variable, unit in zip(variables, posterior.units, strict=False):
            file["posterior"][variable].attrs["unit"] = unit or "1"


def load_posterior(path: str | PathLike[str]) -> Posterior:
    """Read a posterior that `save_posterior`, `mrdamper bayes` or `mrdamper update` wrote.

    Args:
        path: The file.

    Returns:
        The `Posterior`.

    Example:
        >>> "yield_force" in mrdamper.load_posterior("damper.nc").names
        True
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. {_REMEDY}")
    broken = f"{path} is not a whole posterior file"
    try:
        with h5py.File(path) as file:
            document = parse_json(file.attrs["mrdamper"], str(path))
            check_version(document, VERSION, str(path))
            return _read(file, checked(document, _Header, broken, _REMEDY))
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{broken}. {_REMEDY}") from error


def _variable_names(names: list[str]) -> list[str]:
    """Users name their own parameters, and netCDF allows less than they might write."""
    taken = list(_AXES)
    for name in names:
        safe = re.sub(r"^\W|[^\w .-]|[ .]$|^$", "_", name)
        while safe in taken:
            safe += "_"
        taken.append(safe)
    return taken[len(_AXES) :]


def _header(posterior: Posterior, variables: list[str]) -> _Header:
    return _Header(
        format="mrdamper-posterior",
        version=VERSION,
        parameters=list(map(_Parameter, posterior.names, posterior.units, variables)),
        noise=dict(zip(posterior.noise, variables[len(posterior.names) :], strict=True)),
        log_evidence=posterior.log_evidence,
        log_evidence_error=posterior.log_evidence_error,
        effective_samples=posterior.effective_samples,
        levels=posterior.levels,
        sampler=posterior.sampler,
        seed=posterior.seed,
        trusted=posterior.trusted,
        warnings=[str(without_folders(text)) for text in posterior.warnings],
        vague=posterior.vague,
        subject={
            key: without_folders(value) if isinstance(value, str) else value
            for key, value in posterior.subject.items()
        },
        warning_codes=[coded(warning).code for warning in posterior.warnings],
    )


def _write_group(file: h5py.File, name: str, columns: Mapping[str, Floats], chains: int) -> None:
    group = file.create_group(name, track_order=True)
    for variable, values in columns.items():
        shaped = values.reshape(chains, -1)
        for axis, length in zip(_AXES, shaped.shape, strict=True):
            if axis not in group:
                group.create_dataset(axis, data=np.arange(length)).make_scale(axis)
        dataset = group.create_dataset(variable, data=shaped)
        for dimension, axis in zip(dataset.dims, _AXES, strict=True):
            dimension.attach_scale(group[axis])


def _read(file: h5py.File, header: _Header) -> Posterior:
    def column(group: str, variable: str) -> Floats:
        values = np.asarray(file[group][variable], dtype=np.float64)
        if not (values.size and np.isfinite(values).all()):
            raise ValueError(f"{variable} is empty or not finite")
        return values.ravel()

    listed = header.parameters
    codes = header.warning_codes or ["other"] * len(header.warnings)
    return Posterior(
        names=tuple(entry.name for entry in listed),
        units=tuple(entry.unit for entry in listed),
        samples=np.column_stack([column("posterior", entry.variable) for entry in listed]),
        log_likelihood=column("sample_stats", "total_log_likelihood"),
        log_prior=column("sample_stats", "log_prior"),
        prior_samples=np.column_stack([column("prior", entry.variable) for entry in listed]),
        log_evidence=float(np.float64(header.log_evidence)),  # null stands for NaN
        log_evidence_error=float(np.float64(header.log_evidence_error)),
        effective_samples=header.effective_samples,
        levels=header.levels,
        sampler=header.sampler,
        seed=header.seed,
        trusted=header.trusted,
        warnings=tuple(map(CodedWarning, codes, header.warnings)),
        vague=header.vague,
        noise={key: column("posterior", at) for key, at in header.noise.items()},
        subject=header.subject,
    )
