"""The commands that work with a real board, servo or camera."""
