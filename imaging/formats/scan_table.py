"""scans.csv, as spreadsheets and people really save it."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from sonomap.imaging.details import Details
from sonomap.imaging.errors import InputError, validated
from sonomap.imaging.formats import limits
from sonomap.imaging.options import Area, MaskLength, Spacing
from sonomap.imaging.results import Diagnosis

_CORNERS = ("area_x0", "area_y0", "area_x1", "area_y1")
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_ALIASES = {"filename": "file", "spacing": "spacing_mm", "masklength": "mask_length_mm"}
_WORDS = {
    "side": {"l": "left", "r": "right", "left": "left", "right": "right"},
    "diagnosis": {
        **dict.fromkeys(("healthy", "normal"), "healthy"),
        **dict.fromkeys(("tendinopathic", "tendinopathy"), "tendinopathic"),
    },
}
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_TITLE_ROWS = 50


class Values(Details):
    """What a row may say about its scan."""

    spacing_mm: Spacing | None = None
    mask_length_mm: MaskLength | None = None
    area: Area | None = None
    diagnosis: Diagnosis | None = None


_COLUMNS = {
    name.replace("_", ""): name for name in ("file", *Values.model_fields, *_CORNERS)
} | _ALIASES


@dataclass(frozen=True)
class Row:
    line: int
    file: str
    cells: dict[str, str]
    overflows: bool
    # What the table's other dates show; None if they do not settle it.
    day_first: bool | None

    def values(self) -> dict[str, Any]:
        try:
            if self.overflows:
                raise InputError(
                    "", "it has more cells than the header; put quotes around text with a comma."
                )
            return validated(Values, self._typed(), "").model_dump(exclude_none=True)
        except InputError as error:
            raise table_error(f"line {self.line}: {error.detail}") from None

    def _typed(self) -> dict[str, Any]:
        typed: dict[str, Any] = dict(self.cells)
        for name, cell in self.cells.items():
            text = unicodedata.normalize("NFKC", cell)
            if name in _WORDS:
                typed[name] = _WORDS[name].get(text.casefold(), text)
            elif name == "acquired_at":
                typed[name] = _moment(text, self.day_first)
            elif name.endswith("_mm") or name in _CORNERS:
                typed[name] = _number(text)
        if typed.keys() & _CORNERS:
            typed["area"] = [typed.pop(corner, None) for corner in _CORNERS]
        return typed


def table_error(cause: str) -> InputError:
    return InputError("table_invalid", f"scans.csv, {cause}")


@lru_cache(maxsize=1)
def read_table(content: bytes) -> list[Row]:
    from charset_normalizer import from_bytes

    # A table has too few words to go by, but other encodings are hardly ever valid UTF-8.
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100)
    text = str(min(readings, key=lambda r: "utf_8" not in r.could_be_from_charset, default=""))
    delimiter, names, header_line = _header(text)
    found: list[tuple[int, str, dict[str, str], bool]] = []
    # An empty last line, which stays empty unless an open quote swallows it.
    lines = io.StringIO(text + "\n\n", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            limits.check_count(
                reader.line_num, 20 * limits.MAX_ARCHIVE_ENTRIES, "lines", "Split it."
            )
            row = {
                name: cleaned
                for name, cell in zip(names, cells, strict=False)
                if name and (cleaned := _cleaned(cell)).casefold() not in _MISSING
            }
            file = row.pop("file", "")
            if reader.line_num > header_line and file and _column(file) != "file":
                if "\n" in file:
                    raise csv.Error
                if row or not file.startswith("#"):
                    overflows = any(cell.strip() for cell in cells[len(names) :])
                    found.append((reader.line_num, file, row, overflows))
                limits.check_count(len(found), limits.MAX_ARCHIVE_ENTRIES, "rows", "Split it.")
        if cells:
            raise csv.Error
    except csv.Error:
        raise table_error("in one of its rows: a quote is not closed. Close it.") from None
    day_first = _day_first([row.get("acquired_at", "") for _, _, row, _ in found])
    return [Row(*row, day_first) for row in found]


def _header(text: str) -> tuple[str, list[str | None], int]:
    """The delimiter, each column's meaning, and the header's line, which titles may precede."""
    candidates = []
    for number, line in enumerate(io.StringIO(text[:100_000], newline=None), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column(cell) for cell in cells]
            if "file" in names:
                candidates.append((delimiter, names, number))
        if number > _TITLE_ROWS:
            break
    if not candidates:
        raise table_error("header: no column is called file. Name the columns, and save as CSV.")
    best = max(candidates, key=lambda header: len(set(header[1]) - {None}))
    if twice := sorted({name for name in best[1] if name and best[1].count(name) > 1}):
        raise table_error(f"line {best[2]}: two columns are called {twice[0]}. Remove one.")
    return best


def _column(heading: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\W_]", "", heading.casefold()))


def _cleaned(cell: str) -> str:
    """Without invisible characters, or the ways of keeping text as text in a spreadsheet."""
    text = re.sub("[\u200b\ufeff\x1a]", "", unicodedata.normalize("NFC", cell))
    text = text.replace("\xa0", " ").strip()
    return re.sub(r"""^="(.*)"$|^'(?=[-=+@\d])""", r"\1", text)


def _number(text: str) -> str:
    text = re.sub(r"\s*mm$", "", text, flags=re.I)
    # A pair of spacings has points as well, and no value here runs to thousands.
    return text.replace(",", ".") if re.fullmatch(r"\+?\d*,\d+([eE][-+]?\d+)?", text) else text


def _day_first(dates: list[str]) -> bool | None:
    pairs = [(int(m[1]), int(m[3])) for text in dates if (m := _DAY_AND_MONTH.match(text))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def _moment(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):  # A spreadsheet's count of days.
        seconds = round(float(text.replace(",", ".")) * 86400)
        return datetime.fromisoformat("1899-12-30") + timedelta(seconds=seconds)
    if match := _DAY_AND_MONTH.match(text):
        first, second = int(match[1]), int(match[3])
        if day_first is None and match[2] != "." and first != second and max(first, second) <= 12:
            raise InputError(
                "", f"acquired_at: {text[:40]!r} may be day or month first; write YYYY-MM-DD."
            )
        day_first = day_first is not False
    try:
        # Whatever is taken from the default was not in the text.
        one, other = (
            parser.parse(
                text[:60],
                default=datetime.fromisoformat(default),
                dayfirst=bool(match and day_first),
            )
            for default in ("2000-01-01", "2004-03-03")
        )
        if one == other:
            return one
    except (ValueError, OverflowError):
        pass
    raise InputError("", f"acquired_at: {text[:40]!r} is not a whole date; write YYYY-MM-DD.")
