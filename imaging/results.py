"""A result: the same typed object in Python, in result.json and in a job."""

from typing import Any, Literal

from pydantic import BaseModel, Field

Box = tuple[int, int, int, int]
Point = tuple[float, float]
SpacingSource = Literal["given", "mask_length", "dicom", "file"]
Diagnosis = Literal["healthy", "tendinopathic"]


class ScanInfo(BaseModel):
    sha256: str
    rows: int
    columns: int
    frames: int
    frame: int
    spacing_mm: tuple[float, float] | None = Field(description="Between rows, between columns.")
    spacing_source: SpacingSource | None
    area: Box = Field(description="The scan area as x0, y0, x1, y1, ends excluded.")


class ModelInfo(BaseModel):
    name: str
    version: int
    sha256: str
    trained_on: str


class TextureClass(BaseModel):
    """A class's mean features in this scan; null where the class is empty."""

    name: str
    contrast: float | None
    energy: float | None


class Convergence(BaseModel):
    iterations: int
    converged: bool


class Region(BaseModel):
    """One connected patch of the tendon's last (lowest-contrast) class."""

    centre: Point = Field(description="x, y in pixels.")
    area_mm2: float
    length_mm: float = Field(description="Extent along the tendon.")
    thickness_mm: float = Field(description="Extent across the tendon.")
    depth_mm: float | None = Field(
        description="Of its centre, below the top of its picture; null if that was cut away."
    )
    along_mm: float = Field(description="Of its centre, from the left end of the mask.")
    from_superficial_mm: float = Field(description="Least distance to the superficial border.")
    from_deep_mm: float = Field(description="Least distance to the deep border.")


class Profile(BaseModel):
    """Named series sampled at the same positions; null where there is nothing to measure."""

    unit: Literal["mm", "fraction"]
    positions: list[float]
    values: dict[str, list[float | None]]


class Verdict(BaseModel):
    label: Diagnosis
    rule: str
    margin: float = Field(description="Distance of the deciding share from its cut-off.")
    sites: list[str] = Field(default=[], description="Those that the rule holds for, if it says.")

    def objection_at(self, site: str | None) -> "Notice | None":
        if not (site and self.sites) or site.casefold() in self.sites:
            return None
        reason = f"The scan is from another site than the model's ({', '.join(self.sites)})."
        return Notice(code="no_verdict", message=f"No verdict. {reason}")


class Notice(BaseModel):
    code: str
    message: str


class Spread(BaseModel):
    """One figure over the frames of a loop that have it."""

    frames: int
    least: float
    median: float
    greatest: float


class Result(BaseModel):
    """What an analysis found. Parts that do not apply to it are null or empty."""

    analysis: str
    scan: ScanInfo
    model: ModelInfo | None = None
    params: dict[str, Any]
    proportions: dict[str, float] = {}
    proportions_kmeans: dict[str, float] | None = None
    classes: dict[str, TextureClass] | None = None
    convergence: Convergence | None = None
    lines: dict[str, list[list[Point]]] | None = None
    line_confidences: dict[str, list[float]] | None = Field(
        default=None, description="From 0 to 1, in the order of `lines`."
    )
    measurements: dict[str, float] = {}
    regions: list[Region] | None = None
    profiles: dict[str, Profile] | None = None
    verdict: Verdict | None = None
    warnings: list[Notice] = []
    timings_ms: dict[str, float] = {}
    frames: list["Result"] | None = Field(default=None, description="With frame=all.")
    summary: dict[str, Spread] | None = Field(
        default=None, description="With frame=all: each proportion and measurement."
    )

    def at_site(self, site: str | None) -> "Result":
        """The result for a scan of this site: without a verdict whose rule is for others."""
        if not (objection := self.verdict and self.verdict.objection_at(site)):
            return self
        return self.model_copy(update={"verdict": None, "warnings": [*self.warnings, objection]})
