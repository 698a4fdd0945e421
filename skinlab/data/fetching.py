"""Gets one file over HTTP, through cut connections and busy servers."""

import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import requests

PAUSES = 1, 2, 4, 8, 16
"""Seconds before each retry. They start over whenever more of the file has arrived."""
_LONGEST_PAUSE = 120
_TIMEOUTS = 10, 60
_CHUNK = 64 * 1024
# Amazon S3 answers 403 for a file that does not exist.
_GONE = HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE
_TRANSIENT = 408, 429, 500, 502, 503, 504


class FetchError(Exception):
    """The message names the address and what went wrong."""


class Gone(FetchError):
    """The server answers, but does not have the file."""


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def fetch(session: requests.Session, url: str, path: Path, arrived: Callable[[], None] = lambda: None) -> None:
    """Completes `path`, going on from what it already holds. Calls `arrived` after each piece."""
    pauses, furthest = iter(PAUSES), size_of(path)
    while True:
        asked = 0
        try:
            return _fetch_rest(session, url, path, arrived)
        except requests.HTTPError as error:
            status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
            fault = f"{url} answered {status} {error.response.reason}"
            if status not in _TRANSIENT:
                raise (Gone if status in _GONE else FetchError)(fault) from None
            asked = min(int(wait), _LONGEST_PAUSE) if wait.isdecimal() else 0
        except requests.exceptions.ChunkedEncodingError:
            fault = f"the connection to {url} keeps breaking"
        except requests.RequestException as error:
            fault = f"{url} cannot be reached ({type(error).__name__})"
        if size_of(path) > furthest:
            pauses, furthest = iter(PAUSES), size_of(path)
        if (pause := next(pauses, None)) is None:
            raise FetchError(fault)
        time.sleep(max(pause, asked))


def _fetch_rest(session: requests.Session, url: str, path: Path, arrived: Callable[[], None]) -> None:
    held = size_of(path)
    # A range counts the bytes as sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
        if held and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to send
        response.raise_for_status()
        with path.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
            for piece in response.iter_content(_CHUNK):
                file.write(piece)
                arrived()
