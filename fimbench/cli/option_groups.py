"""Share a group of arguments and options between commands, which Typer has no feature for."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

type CommandFunction = Callable[..., None]


def add_option_groups(
    *groups: Callable[..., Any], exclude: Collection[str] = ()
) -> Callable[[CommandFunction], CommandFunction]:
    """Replace a command's first parameters, one for each group, with the groups' parameters.

    Each group is a function, whose result the command receives. A group's parameter in `exclude`
    keeps its default. Evaluating a group's annotations must not resolve a lazy import.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        command_parameters = list(inspect.signature(command).parameters.values())[len(groups) :]
        group_parameters = [
            [p for p in inspect.signature(group).parameters.values() if p.name not in exclude]
            for group in groups
        ]

        @functools.wraps(command)
        def run_command(**values: Any) -> None:
            group_results = [
                group(**{parameter.name: values.pop(parameter.name) for parameter in parameters})
                for group, parameters in zip(groups, group_parameters)
            ]
            command(*group_results, **values)

        # The first group has the rarely used reading options, so the help lists it last.
        exposed = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameters in (command_parameters, *reversed(group_parameters))
            for parameter in parameters
        ]
        run_command.__signature__ = inspect.Signature(exposed)  # type: ignore[attr-defined]
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in exposed
        }
        return run_command

    return decorate
