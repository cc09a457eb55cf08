"""An emulated Raspberry Pi Pico: real MicroPython on rp2040js, wired to simulated sensors."""
