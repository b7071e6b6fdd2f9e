"""What a user may say about a scan, checked alike in Python, on the command line and over HTTP."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt

from sonomap.imaging.results import Box

# No clinical scanner resolves less than the first, and the second is the usual placeholder.
FINEST_SPACING_MM = 0.005
COARSEST_SPACING_MM = 1.0


def comma_separated(value: Any) -> Any:
    return value.strip("[]() ").split(",") if isinstance(value, str) else value


def one_or_two(value: Any) -> Any:
    values = comma_separated(value)
    if not isinstance(values, list | tuple):
        values = [values]
    return [values[0], values[0]] if len(values) == 1 else values


def _credible(spacing: tuple[float, float]) -> tuple[float, float]:
    if not all(FINEST_SPACING_MM <= step < COARSEST_SPACING_MM for step in spacing):
        raise ValueError(
            f"give the size of one pixel in millimetres, from {FINEST_SPACING_MM} to under "
            f"{COARSEST_SPACING_MM:g}, with a decimal point (such as 0.07)"
        )
    return spacing


Spacing = Annotated[tuple[float, float], BeforeValidator(one_or_two), AfterValidator(_credible)]
Area = Annotated[Box, BeforeValidator(comma_separated)]
MaskLength = Annotated[float, Field(ge=3, le=500)]


class Options(BaseModel):
    """How to read and analyse one scan."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    analysis: str | None = Field(default=None, description="features, tendon or bone-skin.")
    mask_label: str | None = Field(
        default=None, max_length=200, description="Which of a mask's labels is the tendon."
    )
    spacing_mm: Spacing | None = Field(
        default=None, description="Pixel size: one number, or ROW,COLUMN."
    )
    mask_length_mm: MaskLength | None = Field(
        default=None, description="The true length of the mask, which then sets the scale."
    )
    area: Area | None = Field(
        default=None, description="The scan area as X0,Y0,X1,Y1, in place of the one found."
    )
    frame: NonNegativeInt | Literal["all"] = Field(default=0, description="From 0, or all.")
    params: dict[str, Any] = Field(default={}, description="The analysis's own parameters.")
