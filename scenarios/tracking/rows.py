"""Text files with rows of numbers for each frame. They may be too long to hold in memory."""

import csv
import itertools
import math
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from control.errors import InputError
from control.files.number_table import COMMENT, column_names, delimiter_of, is_data, parse_number

MOST_FRAMES = 3_000_000
LONGEST_LINE, MOST_TITLE_LINES = 10_000, 50
LEAST_CELLS = 5


class Row(NamedTuple):
    """A row of data, and the names in the last row of text above the first."""

    path: Path
    line: int
    cells: list[str]
    header: list[str]

    def number(self, column: int, name: str) -> float:
        """A cell's value. `name` is for the error."""
        cell = self.cells[column] if column < len(self.cells) else ""
        if not math.isfinite(value := parse_number(cell)):
            raise self.fault(f"{name} is {cell!r}, not a plain number")
        return value

    def frame(self, column: int, first: int) -> int:
        """A cell's frame number, in a file whose frames count from `first`."""
        frame = self.number(column, "the frame")
        if not first <= frame <= MOST_FRAMES or frame % 1:
            raise self.fault(
                f"the frame is {frame:g}, not a whole number from {first} to {MOST_FRAMES:,}"
            )
        return int(frame)

    def fault(self, reason: str) -> InputError:
        """An error that names the line."""
        return InputError(f"{self.path}, line {self.line}: {reason}")


def stream_rows(path: Path) -> Iterator[Row]:
    """The data, without titles, comments, empty rows and repeated headers."""
    header: list[str] = []
    started = False
    for line, cells in _cells(path):
        if not any(cells) or (COMMENT.match(cells[0]) and (started or len(cells) == 1)):
            continue
        # A title may hold a date, but no row of data is that short.
        if is_data(cells) and (started or sum(map(bool, cells)) >= LEAST_CELLS):
            started = True
            yield Row(path, line, cells, header)
        elif not started and line <= MOST_TITLE_LINES and not is_data(cells):
            header = column_names(cells)
        elif column_names(cells) != header:
            raise InputError(f"{path}, line {line}: this is not a whole row of numbers")


def _cells(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line, text in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), start=1):
                delimiter = delimiter_of(text, least=LEAST_CELLS - 1)
                text = text.strip(" \n")
                (cells,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True)
                yield line, [cell.strip() for cell in cells]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


class FrameRecords:
    """Records that start with a frame number, in any order, kept in a temporary database."""

    def __init__(self, records: Iterable[tuple[Any, ...]], fields: int) -> None:
        self._database = sqlite3.connect("")
        weakref.finalize(self, self._database.close)
        columns = ", ".join(f"field{index}" for index in range(fields))
        self._database.execute(f"CREATE TABLE records (frame, {columns})")
        self._database.executemany(f"INSERT INTO records VALUES (?{', ?' * fields})", records)
        self._database.execute("CREATE INDEX by_frame ON records (frame)")
        self.last_frame: int = self.highest("frame")
        self.fullest: int = self.highest(
            "count", "(SELECT count(*) count FROM records GROUP BY frame)"
        )
        """The most records that one frame has."""

    def highest(self, column: str, table: str = "records") -> Any:
        """A column's greatest value, or 0."""
        return self._database.execute(f"SELECT max({column}) FROM {table}").fetchone()[0] or 0

    def distinct(self, column: str) -> list[Any]:
        """A column's different values."""
        return [
            each for (each,) in self._database.execute(f"SELECT DISTINCT {column} FROM records")
        ]

    def __iter__(self) -> Iterator[list[tuple[Any, ...]]]:
        """Each frame's records, from frame 1 and without end."""
        for frame in itertools.count(1):
            found = self._database.execute("SELECT * FROM records WHERE frame = ?", (frame,))
            yield [record[1:] for record in found]
