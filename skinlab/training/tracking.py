"""Where a run's curves and scores go, besides its own folder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from skinlab.runs import Run
from skinlab.settings import Settings

History = Sequence[Mapping[str, float]]


class CsvLogger(Settings):
    """Adds nothing to `history.csv` and `metrics.json`, which every run has."""

    @contextmanager
    def tracking(
        self, run: Run, config: Mapping[str, object], name: Sequence[str], sweep: str
    ) -> Iterator[Callable[[History], None]]:
        """Spans a job, also one whose run is already finished. `name` is the overrides that set the job apart.

        Yields what gets the history after each epoch.
        """
        yield lambda history: None
