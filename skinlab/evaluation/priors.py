"""How common a model's probabilities take each class to be, and how to make them assume otherwise."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from shlex import quote
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import NonNegativeFloat, TypeAdapter, ValidationError

from skinlab.errors import UserError, some
from skinlab.settings import Settings

Wanted = str | Mapping[str, float]
"""`uniform`, `training`, or a number for each class, as a mapping or as `melanoma=0.1,nevus=0.9`."""
_AMOUNTS = TypeAdapter(list[NonNegativeFloat], config={"allow_inf_nan": False})


class Prior(Settings):
    """Shares in the order of the classes."""

    assumed: list[NonNegativeFloat]
    """What sampling and the loss made of `training`."""
    training: list[NonNegativeFloat]

    @classmethod
    def of(cls, assumed: ArrayLike, training: ArrayLike) -> Self:
        return cls(assumed=_shares(assumed).tolist(), training=_shares(training).tolist())

    def describe(self, classes: Sequence[str]) -> str:
        start, assumed = "The probabilities assume", np.array(self.assumed)
        if np.allclose(assumed, self.training):
            return f"{start} that each class is as common as in the training split."
        if np.allclose(assumed[assumed > 0], assumed.max()):
            return f"{start} that all classes are equally common."
        return f"{start} these shares: {some((f'{n} {s:.1%}' for n, s in zip(classes, assumed, strict=True)), 30)}."

    def factors(self, wanted: Wanted, classes: Sequence[str]) -> NDArray:
        """For each class's probability, by Bayes' rule. A class that training never saw is ruled out."""
        named = {"uniform": [1.0] * len(classes), "training": self.training}
        shares = named[wanted] if isinstance(wanted, str) and wanted in named else _by_class(wanted, classes)
        factors = np.divide(shares, self.assumed, out=np.zeros(len(classes)), where=np.array(self.assumed) > 0)
        if not factors.any():
            raise UserError("The prior must be above 0 for a class that the model was trained on.")
        return factors


def shifted(probabilities: NDArray, factors: NDArray) -> NDArray:
    return _shares(probabilities.clip(1e-200) * factors)  # a certain answer may be ruled out


def _shares(amounts: ArrayLike) -> NDArray:
    amounts = np.asarray(amounts, float)
    return amounts / amounts.sum(axis=-1, keepdims=True)


def _by_class(wanted: Wanted, classes: Sequence[str]) -> list[float]:
    pairs = [part.rpartition("=")[::2] for part in wanted.split(",")] if isinstance(wanted, str) else wanted.items()
    given = {name.strip(): share for name, share in pairs}
    if faults := list(_faults([name.strip() for name, _ in pairs], classes)):
        example = quote(",".join(f"{name}=1" for name in classes))
        rule = f"The prior must be uniform, training, or one share or count for each class, as in {example}."
        raise UserError(" ".join([*faults, rule]))
    try:
        return _AMOUNTS.validate_python([given[name] for name in classes])
    except ValidationError as error:
        raise UserError(f"The prior must be numbers of 0 or more, not {error.errors()[0]['input']!r}.") from None


def _faults(names: Sequence[str], classes: Sequence[str]) -> Iterator[str]:
    by_lower_case = {name.lower(): name for name in classes}
    for name, count in Counter(names).items():
        if not name:
            yield "A part is not written as CLASS=NUMBER."
        elif name not in classes:
            close = get_close_matches(name.lower(), by_lower_case, 1)
            yield f"The model has no class {name!r}." + (f" Did you mean {by_lower_case[close[0]]!r}?" if close else "")
        elif count > 1:
            yield f"The class {name!r} is named {count} times."
    if missing := [name for name in classes if name not in names]:
        yield f"There is no number for {some(map(repr, missing), 30)}."
