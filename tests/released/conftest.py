"""The released tests stay as they were written, so a private package keeps its old name here."""

import importlib
import sys

for module in ("", ".front_end", ".patches", ".replay"):
    moved = importlib.import_module(f"mrdamper.estimators{module}")
    sys.modules[f"mrdamper.recursive{module}"] = moved
