"""The base class of a spec's sections, and the error that their validators raise."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict

from fimbench.errors import InputError, suggest_close_match


class SpecError(InputError):
    """An error at `key`, which is a path relative to the section that raises it."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    def filter_set_keys(self, *keys: str) -> list[str]:
        """Return those of `keys` whose value is not None."""
        return [key for key in keys if getattr(self, key) is not None]

    def require_one_key(self, *keys: str) -> None:
        set_keys = self.filter_set_keys(*keys)
        if len(set_keys) != 1:
            raise SpecError(f"Give exactly one of {', '.join(keys)}.", *set_keys[1:2])


def require_member(name: str, names: Collection[str], kind: str, *key: str | int) -> None:
    if name not in names:
        hint = suggest_close_match(name, sorted(names))
        raise SpecError(f"'{name}' is not among the {kind}.{hint}", *key)
