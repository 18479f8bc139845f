"""Keeps a real mount from harm, by one account of whether it obeys."""

from control.guard.guard import Guard
from control.guard.notes import Event, FrozenViewError, MountError

__all__ = ["Event", "FrozenViewError", "Guard", "MountError"]
