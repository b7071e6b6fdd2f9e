"""Whose scan it is, and of what."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Details(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    subject: Text | None = None
    site: Text | None = Field(default=None, examples=["achilles"])
    side: Text | None = Field(default=None, examples=["left"])
    acquired_at: datetime | None = None

    def over(self, fallback: "Details") -> "Details":
        """These details, with the gaps filled from `fallback`."""
        return fallback.model_copy(update=self.model_dump(exclude_none=True))
