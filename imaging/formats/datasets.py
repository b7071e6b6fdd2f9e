"""Datasets."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sonomap.imaging.details import Details
from sonomap.imaging.errors import InputError
from sonomap.imaging.formats.sources import Source
from sonomap.imaging.options import Options
from sonomap.imaging.results import Box, Diagnosis


@dataclass(frozen=True)
class Entry:
    name: str
    image: Source
    labels: Source | None = None
    spacing_mm: tuple[float, float] | None = None
    mask_length_mm: float | None = None
    area: Box | None = None
    diagnosis: Diagnosis | None = None
    details: Details = field(default_factory=Details)
    error: InputError | None = None

    def options(self, base: Options) -> Options:
        if self.error:
            raise self.error
        return base.model_copy(
            update={
                "spacing_mm": base.spacing_mm or self.spacing_mm,
                "area": base.area or self.area,
            }
        )


def read_dataset(source: Any) -> list[Entry]:
    path = Path(source)
    folder = path if path.is_dir() else path.parent
    table = folder / "scans.csv"
    rows = {r["file"]: r for r in csv.DictReader(table.open())} if table.exists() else {}
    entries = []
    for image in sorted(folder.iterdir()) if path.is_dir() else [path]:
        if image.suffix in (".csv", ".json", ".roi") or image.stem.endswith("_mask"):
            continue
        row = rows.get(image.name, {})
        found = [*folder.glob(f"{image.stem}_mask.*"), *folder.glob(f"{image.stem}.json")]
        area = [row.get(f"area_{corner}") for corner in ("x0", "y0", "x1", "y1")]
        given = Options.model_validate(
            {"spacing_mm": row.get("spacing_mm") or None, "area": area if all(area) else None}
        )
        entries.append(
            Entry(
                image.name,
                image,
                found[0] if found else None,
                given.spacing_mm,
                area=given.area,
                details=Details(subject=row.get("subject")),
            )
        )
    return entries
