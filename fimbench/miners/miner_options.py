"""Validate a user's options against a miner's keyword-only fields."""

from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any, get_type_hints

lazy from pydantic import TypeAdapter, ValidationError

from fimbench.errors import InputError, suggest_close_match
from fimbench.miners.contract import Miner


def get_option_fields(miner: Miner | type[Miner]) -> list[Field[Any]]:
    return [field for field in fields(miner) if field.kw_only is True]


def validate_options(
    miner_name: str, miner_class: type[Miner], options: Mapping[str, Any]
) -> dict[str, Any]:
    names = [field.name for field in get_option_fields(miner_class)]
    validated = {}
    for key, value in options.items():
        if key not in names:
            hint = suggest_close_match(key, names) or f" Its options: {', '.join(names) or 'none'}."
            raise InputError(f"{miner_name} has no option '{key}'.{hint}")
        try:
            validated[key] = TypeAdapter(get_type_hints(miner_class)[key]).validate_python(value)
        except ValidationError as error:
            raise InputError(f"Option {key} of {miner_name}: {error.errors()[0]['msg']}.") from None
    return validated
