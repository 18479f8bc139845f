"""Reading a user's text file, with each failure as one line."""

from pathlib import Path

from control.errors import InputError


def read_text(path: Path, largest_mb: int) -> str:
    """The whole of a UTF-8 file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(largest_mb * 1_000_000 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > largest_mb * 1_000_000:
        raise InputError(f"{path} is over {largest_mb} MB, too large for a file of its kind")
    return text
