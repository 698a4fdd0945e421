"""The base of every class whose typed fields are a config group's schema."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, validate_call

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
"""Checks arguments against their annotations, for classes that cannot be `Settings`."""
