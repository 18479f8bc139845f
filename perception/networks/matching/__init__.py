"""Networks that tell whether two things are the same: objects, or points of a scene."""
