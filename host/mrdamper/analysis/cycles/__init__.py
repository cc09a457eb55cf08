"""What an engineer reads off a damper's cycles and drive steps."""
