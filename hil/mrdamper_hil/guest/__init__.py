"""The board and sensor that the firmware gets inside a virtual board. MicroPython runs this."""
