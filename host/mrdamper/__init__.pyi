from .errors import InputError, MrdamperError, RunError
from .records.record import Gap, Record

__all__ = ["Gap", "InputError", "MrdamperError", "Record", "RunError"]
