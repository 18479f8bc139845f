"""The commands that play, compare and tune controllers."""
