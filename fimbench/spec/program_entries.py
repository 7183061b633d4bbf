"""The sections of an `algorithms` entry that say how to build and call a user's miner."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fimbench.model.query import Target
from fimbench.spec.sections import Section, SpecError
from fimbench.spec.values import allow_scalar, select_type
from fimbench.system.command_lines import split_command

_Text = Annotated[str, Field(pattern=r"^[^\x00]+$")]
BuildCommands = Annotated[list[_Text], allow_scalar(_Text)]
CitationKey = Annotated[str, Field(pattern=r"^[\w:./+-]+$")]


def _split_if_string(command: object) -> object:
    return split_command(command) if isinstance(command, str) else command


_CommandLine = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(_split_if_string, json_schema_input_type=str | list[str]),
]


_CommandsByTarget = Annotated[
    dict[Literal[Target, "top", "rules"], _CommandLine], Field(min_length=1)
]


Commands = Annotated[
    list[str] | dict[str, list[str]],
    select_type(
        lambda value: _CommandsByTarget if isinstance(value, dict) else _CommandLine,
        schema=_CommandLine | _CommandsByTarget,
    ),
]


class Source(Section):
    """The code of a miner. It is copied into the cache, and never modified."""

    path: _Text | None = None
    """A directory, a tar file or a zip file, relative to the spec."""
    git: _Text | None = None
    """A repository: a URL, or a directory relative to the spec."""
    commit: _Text | None = None
    """A hash, tag or branch of that repository. By default HEAD."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        self.require_one_key("path", "git")
        if self.commit and self.path:
            raise SpecError("`commit` needs `git` in place of `path`.", "commit")
        return self
