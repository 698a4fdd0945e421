"""Why a run failed, kept in its folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skinlab.errors import UserError
from skinlab.files import write_text
from skinlab.runs import Run
from skinlab.terminal import describe_error
from skinlab.workflows.signals import is_told_to_stop


def failure_file(run: Run) -> Path:
    return run.folder / "failure.txt"


def state_of(run: Run) -> str:
    """The run's state, or `failed` if an error ended its last attempt."""
    return "failed" if (state := run.state) == "interrupted" and failure_file(run).exists() else state


@contextmanager
def recording_failure(run: Run) -> Iterator[None]:
    """Leaves the cause in the run's folder, where it is found even if the job ran on another machine."""
    if state_of(run) == "failed":
        failure_file(run).unlink(missing_ok=True)
    try:
        yield
    except (Exception, SystemExit) as error:
        expected = isinstance(error, UserError | OSError)
        with suppress(OSError):
            if run.state == "interrupted" and not is_told_to_stop(error):
                write_text(failure_file(run), f"{describe_error(error) if expected else repr(error)}\n")
        raise
