"""Camera addresses, which often carry a password."""

import os
import re
from urllib.parse import unquote

# Greedy up to the last @, since people leave @, / and # in a password unescaped.
LOGIN = re.compile(r"^(?P<scheme>[a-z][a-z0-9+.-]*:/+|)(?P<login>.*)@", re.IGNORECASE | re.DOTALL)
HOST_THEN_PATH = re.compile(r"[^/]*//[^/:@]*(:\d+)?[/?]")
# A value may hold & and =, so nothing after the first sign of one is safe to show.
VALUES = re.compile(r"[?=](.+)", re.DOTALL)


def without_password(address: str) -> str:
    """The address as it may be shown, with its login, its query and any other values hidden."""
    if os.path.exists(address):  # noqa: PTH110  # A Path raises for a name that is too long.
        return address
    spans = [found.span(1) for found in VALUES.finditer(address)]
    spans += [found.span("login") for found in LOGIN.finditer(address)]
    shown, shown_until = "", 0
    for start, end in sorted(spans):
        if start >= shown_until:
            shown += address[shown_until:start] + "***"
        shown_until = max(shown_until, end)
    return shown + address[shown_until:]


def split_login(address: str) -> tuple[str, tuple[str, str] | None]:
    """The address with no login, and the user and password if it had them."""
    found = LOGIN.match(address.partition("?")[0]) or LOGIN.match(address)
    if found is None or HOST_THEN_PATH.match(address):  # Any @ is then part of the path.
        return address, None
    user, _, password = found["login"].partition(":")
    return found["scheme"] + address[found.end() :], (unquote(user), unquote(password))
