"""Running a damper's model. The equations are in `library`, behind the interface in `model.py`."""
