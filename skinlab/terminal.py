"""Everything that skinlab prints. Markup is off, so users' text stays text."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from skinlab.errors import UserError

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # and bytes that are no text
_SECONDS_BETWEEN_LOG_LINES = 30


def _console(stderr: bool = False, width: int | None = None) -> Console:
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


console = _console()


def _printable(text: object) -> str:
    return _CONTROL_CHARACTERS.sub("?", str(text))


def say(text: str, style: str | None = None) -> None:
    console.print(_printable(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    say(f"Note: {text}", "yellow")


def complain(text: str) -> None:
    _console(stderr=True).print(_printable(text), style="red", soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for position, name in enumerate(header):
        table.add_column(_printable(name), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_printable, row))
    (console if console.is_terminal else _console(width=10_000)).print(table)  # a log file has no width to fit into


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps=1)`. A terminal gets a bar, and a log file an occasional line."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    time_left = TimeRemainingColumn(), TextColumn("left")
    bar = Progress(*columns, *time_left, console=console, transient=True, refresh_per_second=2)
    task = bar.add_task(_printable(description), total=total, completed=done)
    started = last_line = time.monotonic()

    def advance(steps: int = 1) -> None:
        nonlocal last_line
        bar.advance(task, steps)
        now, completed = time.monotonic(), bar.tasks[0].completed
        if not console.is_terminal and now - last_line > _SECONDS_BETWEEN_LOG_LINES and completed > done:
            last_line = now
            left = (now - started) * (total - completed) / (completed - done)
            say(f"{description}: {completed:,.0f}/{total:,}, {duration(left)} left")

    if console.is_terminal and total > done:
        with bar:
            yield advance
    else:
        yield advance


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Wraps a command: what the user can fix is shown without a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        complain(f"Error: {describe_error(error)}")
        sys.exit(1)
    except KeyboardInterrupt:
        complain("Interrupted. The same command continues from here.")
        sys.exit(130)


def describe_error(error: BaseException) -> str:
    if isinstance(error, OSError):
        return (
            f"{error}. Check that the disk has room, and that the output folder and the cache "
            "(SKINLAB_CACHE) are writable. The same command then continues."
        )
    return str(error)
