"""Validate a document against a model, and report the line and key of each error."""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fimbench.errors import InputError, suggest_close_match
from fimbench.model.option_syntax import format_error
from fimbench.spec.sections import SpecError
from fimbench.spec.yaml_document import Document

type KeyPath = tuple[str | int, ...]
type KeyedError = tuple[KeyPath, str]

_MAX_REPORTED_ERRORS = 10


def validate_document[Model: BaseModel](
    model: type[Model], document: Document, path: Path, root_key: KeyPath = ()
) -> Model:
    """Validate `document` as `model`, or only its value at `root_key`, which has one element."""
    try:
        return model.model_validate(document.data[root_key[0]] if root_key else document.data)
    except ValidationError as error:
        errors = [((*root_key, *key), text) for key, text in _explain_errors(model, error.errors())]
    raise build_input_error(document, path, errors)


def build_input_error(document: Document, path: Path, errors: Sequence[KeyedError]) -> InputError:
    lines = [_prefix_location(document, path, *error) for error in errors[:_MAX_REPORTED_ERRORS]]
    return InputError("\n".join(dict.fromkeys(lines)))


def _explain_errors(model: type, errors: list[ErrorDetails]) -> list[KeyedError]:
    """A misspelt required key is both unknown and missing. Report it only as unknown."""
    explanations = [_explain_error(model, error) for error in errors]
    messages = " ".join(message for _, message in explanations)
    return [
        explanation
        for explanation, error in zip(explanations, errors)
        if error["type"] != "missing" or f"mean '{error['loc'][-1]}'" not in messages
    ]


def _explain_error(model: type, error: ErrorDetails) -> KeyedError:
    key, error_type, context = error["loc"], error["type"], error.get("ctx", {})
    if error_type == "value_error":
        cause = context["error"]
        return (*key, *(cause.key if isinstance(cause, SpecError) else ())), format_error(
            cause, "spec"
        )
    if error_type in ("extra_forbidden", "unexpected_keyword_argument"):
        valid_keys = _list_keys(model, key[:-1])
        hint = (
            suggest_close_match(key[-1], valid_keys)
            or f" The keys here are {', '.join(valid_keys)}."
        )
        if (
            "ms" in valid_keys
            and "seconds" not in valid_keys
            and str(key[-1]) in ("s", "sec", "seconds")
        ):
            hint = " Convert the times to milliseconds, and give them under 'ms'."
        return key, f"Unknown key.{hint}"
    if error_type == "missing":
        return key, "This key is required."
    if error_type in ("model_type", "dataclass_type", "dict_type"):
        return key, "Expected keys with values, as in `key: value`."
    choices = re.findall(r"'(.+?)'", context["expected"]) if error_type == "literal_error" else []
    actual = "nothing" if error["input"] is None else f"{error['input']!r:.60}"
    return key, f"{error['msg']}; got {actual}.{suggest_close_match(error['input'], choices)}"


def _list_keys(annotation: Any, key: Sequence[str | int]) -> list[str]:
    """List the keys of the section at the path `key` within the type `annotation`."""
    names = [part for part in key if isinstance(part, str)]
    field_types: dict[str, Any]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        model_fields = annotation.model_fields.items()
        field_types = {field.alias or name: field.annotation for name, field in model_fields}
    elif isinstance(annotation, type) and is_dataclass(annotation):
        field_types = {field.name: field.type for field in fields(annotation)}
    else:
        return [name for inner in get_args(annotation) for name in _list_keys(inner, names)]
    return _list_keys(field_types[names[0]], names[1:]) if names else list(field_types)


def _prefix_location(document: Document, path: Path, key: KeyPath, message: str) -> str:
    line = document.find_line(key) or (1 if document.root else None)
    dotted_key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return ": ".join(
        filter(None, [f"{path}:{line}" if line else str(path), dotted_key[1:], message])
    )
