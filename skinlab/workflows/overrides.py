"""Makes what the shell passes acceptable to Hydra's grammar, and expands sweeps."""

import itertools
import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from skinlab.errors import UserError

_FREE_TEXT_KEY = re.compile(
    r"output_dir|init_from|backbone\.weights|.*\.(root|table|sheet|columns\.\w+)"
    r"|split\.(from|duplicates|column|test_from|date_format)"
)
_NAMES = "data.sets", "split.test_set", "split.held_out"
"""These take text or a list of it, unless the value is `_NESTED`: it has mappings, quoted items or several lists."""
_NESTED = re.compile(r"""(^|[\[,] *)[{'"]|],\[""")
_PARSER = OverridesParser.create()


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def repaired(override: str, sweep: bool) -> str:
    """Quotes paths and other text that Hydra would refuse, or would read as a number or a list."""
    key, has_value, value = override.partition("=")
    if not has_value and not key.startswith("~"):
        raise UserError(f"{override!r} is not an override. Write KEY=VALUE, and quote a value that holds spaces.")
    if key.startswith("~") and "." not in key and key != "~experiment":
        raise UserError(f"{override} would remove a setting that every run needs. Give it another value instead.")
    is_list = value.startswith("[") and value.endswith("]")
    if key == "data" and is_list:  # Hydra would merge the options' settings into one
        raise UserError(f"To use several sets at once, write data=combined 'data.sets={value}'.")
    is_plain = value not in ("", "null") and not value.startswith(("'", '"', "${"))
    is_name = key in _NAMES and not _NESTED.search(value)
    is_text = _FREE_TEXT_KEY.fullmatch(key_of(override)) or (is_name and not is_list)
    if is_plain and (is_text or not (value[0] in "[{" or _parses(override))):
        choices = value.split(",") if sweep and not os.path.exists(value) else [value]  # noqa: PTH110
        override = f"{key}={','.join(map(quoted, choices))}"
    elif is_list and (is_name or not _parses(override)):
        override = f"{key}=[{','.join(quoted(item.strip()) for item in value[1:-1].split(','))}]"
    if not _parses(override):
        fix = "Check its brackets and quotes."
        if not override.isascii():
            fix += " Hydra takes only ASCII keys here, so put others in a data config, which `skinlab init` drafts."
        raise UserError(f"{override!r} cannot be read as KEY=VALUE. {fix}")
    return override


def _parses(override: str) -> bool:
    try:
        _PARSER.parse_overrides([override])
    except HydraException:
        return False
    return True


def expanded(overrides: Sequence[str], sweep: bool) -> list[tuple[str, ...]]:
    """Each job's overrides, in the order of Hydra's own sweeper."""
    choices: dict[str, list[str]] = {}
    for text, parsed in zip(overrides, _PARSER.parse_overrides(list(overrides)), strict=True):
        key = parsed.get_key_element()
        if key in choices:
            raise UserError(f"{key} is given twice, and the first would have no effect. Remove one.")
        if not parsed.is_sweep_override():
            choices[key] = [text]
        elif not sweep:
            raise UserError(f"{text} has several values. Add -m to sweep over them, or write a list as [a,b].")
        elif parsed.is_discrete_sweep():
            choices[key] = [f"{key}={value}" for value in parsed.sweep_string_iterator()]
        else:
            raise UserError(f"{text} is not a list of values. Write them out, or use range(START,STOP,STEP).")
    return list(itertools.product(*choices.values()))
