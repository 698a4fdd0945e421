"""`python -m skinlab.train`"""

import sys
from collections.abc import Sequence

from skinlab.terminal import exit_on_error
from skinlab.workflows.launch import launch


def main(arguments: Sequence[str] | None = None) -> None:
    with exit_on_error():
        launch(sys.argv[1:] if arguments is None else arguments)


if __name__ == "__main__":
    main()
