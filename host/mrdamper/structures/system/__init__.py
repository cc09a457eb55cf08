"""What a structure's or a system's file describes: its parts, dampers, loading and law."""
