"""Where a run's curves and scores go."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from skinlab.runs import Run
from skinlab.settings import Settings

History = Sequence[Mapping[str, float]]


class CsvLogger(Settings):
    @contextmanager
    def tracking(self, run: Run) -> Iterator[Callable[[History], None]]:
        """Spans the whole run. Yields what is called with the history after each epoch."""
        yield run.write_history
