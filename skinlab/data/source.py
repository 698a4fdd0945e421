"""What every `data` option offers."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import Field

from skinlab.data.cohort import Cohort
from skinlab.data.dealing import deal
from skinlab.data.groups import find_groups
from skinlab.settings import Settings


class Source(Settings):
    limit: Annotated[int, Field(ge=2)] | None = None
    """About this many images, by whole groups and stratified."""
    missing_images: Literal["error", "drop"] = "error"
    """For images that are absent or do not decode."""

    @abstractmethod
    def read(self, needs_metadata: bool = False) -> Cohort:
        """The checked cohort, not yet split. Raises one `UserError` that lists every problem."""

    def _limited(self, cohort: Cohort) -> Cohort:
        table = cohort.table
        if self.limit is None or self.limit >= len(table):
            return cohort
        groups = table["group"] if "group" in table else find_groups(table)[0]
        shares = {"kept": self.limit, "left": len(table) - self.limit}
        # No split's seed is negative, so the choice is independent of the split that follows.
        part = deal(groups, table["label"] + "\n" + table["given_split"], shares, seed=-1)
        return cohort.without(part == "left", f"beyond data.limit={self.limit}")
