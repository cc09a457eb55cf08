from .analysis.characteristics import Characteristics, characterise
from .analysis.comparison import Comparison, compare
from .analysis.corrections import correct
from .analysis.identification import Identification, identify
from .analysis.selection import Selection, select
from .device.block import Block
from .device.calibrate import Calibrated, calibrate
from .device.calibration import Calibration, CoilCalibration, Scale
from .device.connection import Connection, connect
from .device.diagnose import Diagnosis, diagnose
from .device.events import Fault, Health, Loss, Reconnected, Trip
from .device.flashing import Flashed, flash
from .device.live_run import LiveRun
from .device.recorded_runs import record, sweep
from .device.replay_check import ReplayCheck, check_replay
from .device.run_summary import RunSummary
from .device.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from .errors import InputError, MrdamperError, RunError
from .export.export import Export, export_model
from .fitting.fit import Fit, fit
from .models.prediction import Prediction, predict
from .models.published import BoucWenConstants
from .monitor.server import Monitor, open_monitor
from .recordings.learnt import Learnt, learnt_in
from .recordings.marks import LevelHeld, Note
from .recordings.recording import Recording, open_recording
from .records.channels import (
    AppliedForces,
    Channels,
    GroundMotion,
    read_channels,
    read_forces,
    read_ground_motion,
)
from .records.checks import check_record
from .records.read import read_record, read_records
from .records.record import Gap, Record
from .records.write import write_record
from .recursive.settings import EstimatorSettings
from .report.page import Report, write_report

__all__ = [
    "AppliedForces",
    "Block",
    "BoucWenConstants",
    "Calibrated",
    "Calibration",
    "Channels",
    "Characteristics",
    "CoilCalibration",
    "Comparison",
    "Connection",
    "Diagnosis",
    "EstimatorSettings",
    "Export",
    "Fault",
    "Fit",
    "Flashed",
    "Gap",
    "GroundMotion",
    "Health",
    "Identification",
    "InputError",
    "Learnt",
    "LevelHeld",
    "Levels",
    "LiveRun",
    "Loss",
    "Monitor",
    "MrdamperError",
    "Note",
    "Plan",
    "Prediction",
    "Ramp",
    "RandomDrive",
    "Reconnected",
    "Record",
    "Recording",
    "ReplayCheck",
    "Report",
    "RunError",
    "RunSummary",
    "Scale",
    "Selection",
    "Steps",
    "Trip",
    "calibrate",
    "characterise",
    "check_record",
    "check_replay",
    "compare",
    "connect",
    "correct",
    "diagnose",
    "export_model",
    "fit",
    "flash",
    "identify",
    "learnt_in",
    "open_monitor",
    "open_recording",
    "predict",
    "read_channels",
    "read_forces",
    "read_ground_motion",
    "read_record",
    "read_records",
    "record",
    "select",
    "sweep",
    "write_record",
    "write_report",
]
