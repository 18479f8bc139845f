"""The errors of a device that is missing, silent or gone."""

from control.errors import InputError


class DeviceError(InputError):
    """A port, board or camera failed. The message names it, and never holds a password."""


class PortLostError(DeviceError):
    """A port went away, or its board fell silent or restarted. Opening it again may cure that."""


class LoginError(DeviceError):
    """A camera refused the login. It is not tried again, since cameras lock an address out."""
