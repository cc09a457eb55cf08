"""A live run in words and in JSON: while it lasts, and when it is over."""

from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from mrdamper.cli.output import table
from mrdamper.device.block import Block
from mrdamper.device.live_run import LiveRun
from mrdamper.device.run_view import Status
from mrdamper.device.running_scores import SCORED
from mrdamper.recursive.settings import METHODS

_LABELS = {"rls": "RLS", "lms": "LMS", "projection": "Projection", "persistence": "persistence"}


def status_json(run: LiveRun, status: Status) -> dict[str, Any]:
    latest, scores = status.latest, status.scores
    theta = (latest.theta if latest is not None else None) or {}
    return {
        "runtime": run.board.description.runtime,
        "samples": status.samples,
        "rate_hz": run.board.rate_hz,
        "lost_samples": status.lost_samples,
        "clipped_samples": status.clipped_samples,
        "worst_step_us": run.board.health.worst_step_us,
        "force_std_n": scores.force_std_n,
        "persistence_rmse_n": scores.rmse_n["persistence"],
        "terms": run.board.description.terms[run.board.settings.regressor],
        "methods": {
            method: {"one_step_rmse_n": scores.rmse_n[method], "theta": theta.get(method)}
            for method in METHODS
        },
        "recent_rmse_n": scores.recent_rmse_n,
        "excited": None if latest is None else latest.excited,
        "health": asdict(run.board.health),
    }


def samples_json(block: Block) -> dict[str, Any]:
    return {
        "first_sample": block.first,
        "time_s": block.time_s,
        "displacement_mm": block.displacement_mm,
        "force_n": block.force_n,
        "drive": block.drive,
        "drive_unit": block.drive_unit,
        "predicted_n": block.predicted_n,
    }


def summary(run: LiveRun, status: Status) -> list[RenderableType]:
    scores = status.scores
    rows = [(_LABELS[name], scores.rmse_n[name], scores.recent_rmse_n[name]) for name in SCORED]
    return [
        _headline(run, status),
        table(("one-step RMSE, N", "whole run", "last second"), rows),
        _health_line(run, status),
    ]


def log_line(run: LiveRun, status: Status) -> str:
    errors = ", ".join(
        f"{_LABELS[name]} {value:.3g}" for name, value in status.scores.recent_rmse_n.items()
    )
    return f"{_headline(run, status)}; one-step RMSE in N: {errors}"


def _headline(run: LiveRun, status: Status) -> str:
    rate_hz, latest = run.board.rate_hz, status.latest
    parts = [
        f"{status.next_sample / rate_hz:.1f} s",
        f"{status.samples} samples at {rate_hz:g} Hz",
        f"{status.lost_samples} lost",
    ]
    if latest is not None and latest.drive is not None:
        parts.append(f"drive {latest.drive[-1]:z.2f} {latest.drive_unit}")
    return ", ".join(parts)


def _health_line(run: LiveRun, status: Status) -> str:
    health = run.board.health
    return (
        f"Force std {status.scores.force_std_n:.4g} N. Worst step {health.worst_step_us} us, "
        f"{health.overruns} overruns, {status.clipped_samples} clipped, "
        f"{health.saturations} saturations."
    )
