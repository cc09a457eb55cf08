from .device.calibrate import Calibrated, calibrate
from .device.calibration import Calibration, CoilCalibration, Scale
from .device.diagnose import Diagnosis, diagnose
from .device.live_run import LiveRun
from .device.recorded_runs import record, sweep
from .device.run_summary import RunSummary
from .device.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from .errors import InputError, MrdamperError, RunError
from .recordings.learnt import Learnt, learnt_in
from .recordings.marks import LevelHeld, Note
from .recordings.recording import Recording, open_recording
from .records.record import Gap, Record

__all__ = [
    "Calibrated",
    "Calibration",
    "CoilCalibration",
    "Diagnosis",
    "Gap",
    "InputError",
    "Learnt",
    "LevelHeld",
    "Levels",
    "LiveRun",
    "MrdamperError",
    "Note",
    "Plan",
    "Ramp",
    "RandomDrive",
    "Record",
    "Recording",
    "RunError",
    "RunSummary",
    "Scale",
    "Steps",
    "calibrate",
    "diagnose",
    "learnt_in",
    "open_recording",
    "record",
    "sweep",
]
