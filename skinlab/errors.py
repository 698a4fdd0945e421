"""Mistakes that the user can fix. Commands show them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class UserError(Exception):
    """The message names the cause and the fix."""


class Problems:
    """Collects mistakes, so that one attempt reveals all of them."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.add(str(error))

    def raise_if_any(self) -> None:
        messages = list(dict.fromkeys(self.messages))
        if len(messages) == 1:
            raise UserError(messages[0])
        if messages:
            listed = "\n".join(f"{number}. {text}" for number, text in enumerate(messages, 1))
            raise UserError(f"{len(messages)} problems were found.\n{listed}")


def some(items: Iterable[object], most: int = 5, separator: str = ", ") -> str:
    """The first few items as text, for a message that must stay short."""
    first = [str(item) for item in islice(items, most + 1)]
    return separator.join([*first[:most], "..."] if len(first) > most else first)
