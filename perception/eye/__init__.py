"""The loop's perception: where to look, and which of the things seen is the subject."""

from perception.eye.eye import Eye

__all__ = ["Eye"]
