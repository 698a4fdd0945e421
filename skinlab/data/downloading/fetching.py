"""Gets one file over HTTP, through cut connections and busy servers.

pooch and urllib3's retries start a broken file again from its first byte, and some of these files have 23 GB.
"""

import threading
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from time import sleep

import requests

from skinlab.terminal import say

_RETRIES = 6
"""The pause doubles from one second. The count starts over whenever more of the file has arrived."""
_RETRIES_OFFLINE = 2
"""Until a server has answered, so that a machine without a network is told at once."""
_QUIET_PAUSE = 2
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


class Fetcher(threading.local):
    """Each thread that uses it keeps its own connections."""

    def __init__(self) -> None:
        self.session = requests.Session()
        self.was_online = False

    def fetch(self, url: str, path: Path, arrived: Callable[[], None] = lambda: None) -> None:
        """Completes `path`, going on from what it already holds. Calls `arrived` after each piece."""
        failures, furthest = 0, size_of(path)
        while True:
            asked = 0
            try:
                return self._fetch_rest(url, path, arrived)
            except requests.HTTPError as error:
                status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
                fault = f"{url} answered {status} {error.response.reason}"
                if status not in _TRANSIENT:
                    raise (Gone if status in _GONE else FetchError)(fault) from None
                asked = min(int(wait), _LONGEST_PAUSE) if wait.isdecimal() else 0
            except requests.exceptions.ChunkedEncodingError:
                fault = f"the connection to {url} broke"
            except requests.RequestException as error:
                fault = f"{url} cannot be reached ({type(error).__name__})"
            if size_of(path) > furthest:
                failures, furthest = 0, size_of(path)
            if failures == (_RETRIES if self.was_online else _RETRIES_OFFLINE):
                raise FetchError(fault)
            pause, failures = max(2**failures, asked), failures + 1
            if pause > _QUIET_PAUSE:
                say(f"Trying again in {pause} s, because {fault}.")
            sleep(pause)

    def _fetch_rest(self, url: str, path: Path, arrived: Callable[[], None]) -> None:
        held = size_of(path)
        # A range counts the bytes as sent, so they must not be compressed on the way.
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        with self.session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as response:
            self.was_online = True
            if held and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # nothing is left to send
            response.raise_for_status()
            with path.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                for piece in response.iter_content(_CHUNK):
                    file.write(piece)
                    arrived()
