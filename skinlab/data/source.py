"""What every `data` option offers."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import Field

from skinlab.data.cohort import Cohort
from skinlab.settings import Settings


class Source(Settings):
    limit: Annotated[int, Field(ge=2)] | None = None
    """About this many images, by whole groups and stratified."""
    missing_images: Literal["error", "drop"] = "error"
    """For images that are absent or do not decode."""

    @abstractmethod
    def read(self, needs_metadata: bool = False) -> Cohort:
        """The checked cohort, not yet split. Raises one `UserError` that lists every problem."""
