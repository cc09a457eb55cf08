from .analysis.bayes.adaptive import AdaptiveSampler
from .analysis.bayes.bands import predict_posterior
from .analysis.bayes.damper_posterior import DamperPosterior, sample_damper
from .analysis.bayes.evaluation import Execution
from .analysis.bayes.paper import PaperSampler
from .analysis.bayes.posterior import Posterior
from .analysis.bayes.posterior_file import load_posterior, save_posterior
from .analysis.bayes.prior import Prior
from .analysis.bayes.ranking import rank_models
from .analysis.bayes.sampling import sample_posterior
from .analysis.bayes.white_noise import WhiteNoise
from .analysis.campaign.campaign import Campaign, read_campaign
from .analysis.campaign.draft import draft_campaign
from .analysis.campaign.validation import Validation
from .analysis.comparison.compare import Comparison, compare
from .analysis.cycles.characteristics import Characteristics, characterise
from .analysis.fitting.fit import Fit, fit, fit_each
from .analysis.identification.identify import Identification, identify
from .analysis.identification.selection import Selection, select
from .analysis.identification.tuning import tune_physical
from .analysis.inverse import DriveCommand, Inverse, drive_for_force
from .analysis.prediction import Prediction, predict
from .board.calibration.calibrate import Calibrated, calibrate
from .board.device.connection import Connection, connect
from .board.diagnosis.diagnose import Diagnosis, diagnose
from .board.diagnosis.selftest import SelfTest, selftest
from .board.flashing.flash import Flashed, flash
from .board.force_control.arming import StreamedForce
from .board.force_control.replay import check_control_replay
from .board.force_control.run import ControlSummary, control_force
from .board.force_control.session import ControlSession
from .board.runs.live_run import LiveRun
from .board.runs.recorded_runs import record, sweep
from .board.runs.sweep_plan import Levels, Plan, Ramp, RandomDrive, Steps
from .board.stream.block import Block
from .board.stream.calibration import Calibration, CoilCalibration, Scale
from .board.stream.events import Fault, Health, Loss, Reconnected, Triggered, Trip
from .board.stream.learnt import Learnt, learnt_in
from .board.stream.marks import LevelHeld, Note
from .board.stream.recording import Recording, open_recording
from .board.stream.replay_check import ReplayCheck, check_replay
from .board.stream.run_summary import RunSummary
from .control.law import Law
from .errors import InputError, MrdamperError, RunError
from .estimators.estimators import Estimators, new_estimators
from .estimators.physical_constants import PhysicalConstants
from .estimators.settings import EstimatorSettings
from .export.export import Export, export_model
from .io.channels import (
    AppliedForces,
    Channels,
    GroundMotion,
    read_channels,
    read_forces,
)
from .io.ground_motion import read_ground_motion
from .io.read import check_record, correct, read_record, read_records
from .io.write import write_record
from .models.damper import DamperModel
from .models.model_file import load_model, save_model
from .models.published import BoucWenConstants, spencer_1997
from .models.simulator import Simulator
from .records.record import Gap, Record
from .structures.dynamics.response import structure_response
from .structures.simulation.closed_loop import Drive
from .structures.simulation.outcome import SystemRun
from .structures.simulation.simulate import simulate_system
from .structures.system.description import load_structure
from .structures.system.elcentro import el_centro
from .structures.system.modes import natural_frequencies_hz
from .structures.updating.measurements import simulate_measurements
from .structures.updating.update import StructureUpdate, update_structure
from .views.monitor.server import Monitor, open_monitor
from .views.report.page import Report, write_report

__all__ = [
    "AdaptiveSampler",
    "AppliedForces",
    "Block",
    "BoucWenConstants",
    "Calibrated",
    "Calibration",
    "Campaign",
    "Channels",
    "Characteristics",
    "CoilCalibration",
    "Comparison",
    "Connection",
    "ControlSession",
    "ControlSummary",
    "DamperModel",
    "DamperPosterior",
    "Diagnosis",
    "Drive",
    "DriveCommand",
    "EstimatorSettings",
    "Estimators",
    "Execution",
    "Export",
    "Fault",
    "Fit",
    "Flashed",
    "Gap",
    "GroundMotion",
    "Health",
    "Identification",
    "InputError",
    "Inverse",
    "Law",
    "Learnt",
    "LevelHeld",
    "Levels",
    "LiveRun",
    "Loss",
    "Monitor",
    "MrdamperError",
    "Note",
    "PaperSampler",
    "PhysicalConstants",
    "Plan",
    "Posterior",
    "Prediction",
    "Prior",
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
    "SelfTest",
    "Simulator",
    "Steps",
    "StreamedForce",
    "StructureUpdate",
    "SystemRun",
    "Triggered",
    "Trip",
    "Validation",
    "WhiteNoise",
    "calibrate",
    "characterise",
    "check_control_replay",
    "check_record",
    "check_replay",
    "compare",
    "connect",
    "control_force",
    "correct",
    "diagnose",
    "draft_campaign",
    "drive_for_force",
    "el_centro",
    "export_model",
    "fit",
    "fit_each",
    "flash",
    "identify",
    "learnt_in",
    "load_model",
    "load_posterior",
    "load_structure",
    "natural_frequencies_hz",
    "new_estimators",
    "open_monitor",
    "open_recording",
    "predict",
    "predict_posterior",
    "rank_models",
    "read_campaign",
    "read_channels",
    "read_forces",
    "read_ground_motion",
    "read_record",
    "read_records",
    "record",
    "sample_damper",
    "sample_posterior",
    "save_model",
    "save_posterior",
    "select",
    "selftest",
    "simulate_measurements",
    "simulate_system",
    "spencer_1997",
    "structure_response",
    "sweep",
    "tune_physical",
    "update_structure",
    "write_record",
    "write_report",
]
