"""A catalogue: one row a gap."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import ascii
from astropy.io.registry import IORegistryError
from astropy.table import Table
from radio_beam import Beam

from ..quantities import scalar

#: The numeric columns, and the unit that a bare number in each is taken to have.
UNITS = {
    "r": u.au,
    "distance": u.pc,
    "stellar_mass": u.M_sun,
    "inclination": u.deg,
    "position_angle": u.deg,
    "east": u.arcsec,
    "north": u.arcsec,
    "beam_major": u.arcsec,
    "beam_minor": u.arcsec,
    "beam_angle": u.deg,
    "accretion_rate": u.M_sun / u.yr,
    "disc_mass": u.M_sun,
}
_TEXT = ("name", "file", "mask")
_OVERFULL = "\N{REPLACEMENT CHARACTER}"
_BLANKS = ("", "--", "nan", "n/a", "na", "none")


@dataclass(frozen=True)
class Entry:
    """One row, as text. It is parsed on its own, so that a bad cell spoils no other row."""

    #: Counted from 1.
    row: int
    cells: dict[str, str]

    @property
    def name(self) -> str:
        """The disc's name, or else its file's."""
        return (self.cells.get("name") or Path(self.cells.get("file", "")).stem).rstrip(_OVERFULL)

    def quantity(self, column: str) -> u.Quantity | None:
        """A cell with its unit, or None if it is blank."""
        if column not in self.cells:
            return None
        try:
            value = u.Quantity(self.cells[column].replace("\N{MINUS SIGN}", "-"))
        except (TypeError, ValueError):
            raise ValueError(
                f"{column} is {self.cells[column]!r}, which is not a number; write it with a "
                f"decimal point, in {UNITS[column]} or with its unit"
            ) from None
        return value * UNITS[column] if value.unit == u.one else value

    def number(self, column: str) -> float | None:
        """A cell in its column's unit."""
        value = self.quantity(column)
        unit = UNITS[column]
        if value is not None and column in ("accretion_rate", "disc_mass") and value.value <= 0:
            raise ValueError(f"{column} is {value.value:g}; give the value itself, not its log")
        return None if value is None else float(scalar(column, value, f"1 {unit}", unit).value)

    @property
    def disc(self) -> tuple[tuple[str, str], ...]:
        """Equal for the rows that can share one observation."""
        own = ("r", "accretion_rate", "disc_mass")
        return tuple((column, text) for column, text in self.cells.items() if column not in own)

    def _together(self, *columns: str) -> list[u.Quantity] | None:
        values = [value for column in columns if (value := self.quantity(column)) is not None]
        if 0 < len(values) < len(columns):
            raise ValueError(f"give all of {', '.join(columns)}, or leave them all blank")
        return values or None

    def options(self) -> dict[str, Any]:
        """The arguments of this row's `DiscObservation`."""
        if any(text.endswith(_OVERFULL) for text in self.cells.values()):
            raise ValueError(
                "the row has more cells than there are columns; use decimal points, and quote "
                "any text that holds a comma"
            )
        beam = self._together("beam_major", "beam_minor", "beam_angle")
        plain = ("distance", "stellar_mass", "inclination", "position_angle")
        return {name: self.quantity(name) for name in plain} | {
            "name": self.name,
            "center": self._together("east", "north"),
            "beam": beam and Beam(*beam),
            "mask": self.cells.get("mask"),
        }


def _fit_row(cells: list[str], count: int) -> list[str]:
    """Pad a short row. Mark a long one, so that it fails alone."""
    row = (cells + [""] * count)[:count]
    return [cell + _OVERFULL for cell in row] if any(cells[count:]) else row


def read_table(path: os.PathLike[str] | str) -> Table:
    """Any table that astropy reads. A CSV file's cells stay text."""
    file = Path(path).expanduser()
    try:
        if file.suffix.lower() not in (".csv", ".txt"):
            return Table.read(file.resolve(strict=True))
        reader = ascii.get_reader(ascii.Csv, converters={"*": str}, comment=r"\s*#")
        reader.inconsistent_handler = _fit_row
        return reader.read(file.read_text("utf-8-sig").split("\n"))
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (IORegistryError, ValueError) as error:
        raise ValueError(
            f"cannot read {path} as a table ({str(error).splitlines()[0]}); give a comma-separated "
            "CSV, or an ECSV, FITS or VOTable file"
        ) from error


def read_catalogue(catalogue: Table | os.PathLike[str] | str) -> list[Entry]:
    """The rows of a table or a file. Paths in a file are relative to its folder."""
    table = catalogue if isinstance(catalogue, Table) else read_table(catalogue)
    folder = Path() if isinstance(catalogue, Table) else Path(catalogue).expanduser().parent
    columns = {"_".join(name.lower().split()): name for name in table.colnames}
    if "file" not in columns:
        raise ValueError(
            f"the catalogue needs a column called 'file', but has {table.colnames}; its first line "
            "must name the columns, separated by commas"
        )
    if len(columns) < len(table.colnames):
        raise ValueError(f"two of the columns {table.colnames} differ only in case; rename one")
    known = [*_TEXT, *UNITS]
    for column in set(columns) - set(known):
        if meant := [
            name for name in known if column.startswith(name + "_") and column[-1] in ")]1"
        ]:
            raise ValueError(f"the column {columns[column]!r} must be called {meant[0]!r}, once")
    if unknown := [columns[name] for name in columns if name not in known and name[:3] != "col"]:
        warnings.warn(
            f"the catalogue's columns {unknown} are not used; it reads {known}", stacklevel=2
        )

    entries = []
    for number, row in enumerate(table, 1):
        cells = {}
        for column in set(columns) & set(known):
            cell, unit = row[columns[column]], table[columns[column]].unit
            blank = np.any(getattr(cell, "mask", False))
            text = "" if blank else str(getattr(cell, "value", cell)).strip()
            if text.lower() not in (_BLANKS if column in UNITS else ("",)):
                cells[column] = f"{text} {unit}" if unit and column in UNITS else text
        for column in {"file", "mask"} & set(cells):
            cells[column] = str((folder / Path(cells[column]).expanduser()).absolute())
        if cells:
            entries.append(Entry(number, dict(sorted(cells.items()))))
    if not entries:
        raise ValueError("the catalogue has no rows; add one for each gap")
    return entries
