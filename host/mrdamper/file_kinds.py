"""The results that mrdamper writes. Records, which it never replaces unasked, are in `files`."""

from mrdamper.files import Kind

FIGURE = Kind("a figure", (".png", ".svg", ".pdf"))
MODEL = Kind("a model")
POSTERIOR = Kind("a posterior")
CALIBRATION = Kind("a calibration")
CAMPAIGN = Kind("a campaign", (".toml",))
SYSTEM = Kind("a system file", (".toml",))
REPORT = Kind("a report", (".html", ".htm"))
EXPORT = Kind("an export")
MOTION = Kind("a motion", (".csv", ".txt"))
TABLE = Kind("a table")
