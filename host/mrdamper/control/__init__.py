"""A control law, and the tracker that makes a damper follow it."""
