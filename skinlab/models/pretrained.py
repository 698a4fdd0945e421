"""Pretrained weights either load whole, or the run stops. Nothing falls back to random weights."""

import logging
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from torch import nn

from skinlab.errors import UserError, some
from skinlab.terminal import say

_SILENT_SECONDS = 5
_load_state_dict = nn.Module.load_state_dict


@contextmanager
def loading_weights(name: str, pretrained: bool, weights: Path | None, address: str) -> Iterator[None]:
    """Wraps the building of a network. `address` is where its published weights are."""
    if weights and not pretrained:
        raise UserError("backbone.weights has no effect with backbone.pretrained=false. Remove one of them.")
    if weights and not weights.expanduser().is_file():
        raise UserError(f"backbone.weights={weights} is not a file.")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it warns of each retry, and of having no account
    # The hub's client tries for most of a minute before it gives up.
    notice = threading.Timer(_SILENT_SECONDS, say, [f"Waiting for the pretrained weights of {name} from {address}."])
    if pretrained and not weights:
        notice.start()
    try:
        # timm has no strict mode for a network without its classifier, and takes any file at all.
        with patch.object(nn.Module, "load_state_dict", _load_whole) if weights else nullcontext():
            yield
    except Exception as error:  # the hubs' clients and the file formats each raise their own kinds
        reason = textwrap.shorten(str(error), 160, placeholder=" ...") or type(error).__name__
        if weights:
            raise UserError(
                f"{weights} does not hold weights for {name} ({reason}). Choose the backbone that the file is for."
            ) from None
        if pretrained:
            raise UserError(
                f"The pretrained weights of {name} could not be loaded ({reason}). Check the network, or fetch them "
                f"from {address} on another machine and pass backbone.weights=FILE, "
                "or train from scratch with backbone.pretrained=false."
            ) from None
        raise UserError(f"{name} could not be built ({reason}). Try another image_size.") from None
    finally:
        notice.cancel()


def _load_whole(network: nn.Module, state: dict[str, Any], *_: Any, **__: Any) -> Any:
    """The file may hold parts that the network lacks, such as a classifier, but no further layers in its own parts."""
    parts = {key.partition(".")[0] for key in network.state_dict()}
    result = _load_state_dict(network, {k: v for k, v in state.items() if k.partition(".")[0] in parts}, strict=False)
    if result.missing_keys:
        raise ValueError(f"it lacks {some(result.missing_keys, 2)}")
    if result.unexpected_keys:
        raise ValueError(f"it also has {some(result.unexpected_keys, 2)}")
    return result
