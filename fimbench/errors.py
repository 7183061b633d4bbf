"""The exceptions whose messages are shown to users."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from string.templatelib import Interpolation, Template, convert

type Message = str | Template


class InputError(ValueError):
    """Bad input. The command line prints the message, without a traceback, and exits 2."""

    def __init__(self, message: Message) -> None:
        # A template's values stay objects, so that `format_error` can spell options per interface.
        self.parts = tuple(_flatten_message(message))
        super().__init__("".join(map(str, self.parts)))


class TooManyItemsetsError(InputError):
    """The result is too large to list, store or count."""


class MinerError(RuntimeError):
    """A miner failed. The command line prints the message and exits 1."""


def _flatten_message(message: object) -> Iterator[object]:
    """Yield the strings and values of `message`, and those of the templates and errors in it."""
    match message:
        case InputError():
            yield from message.parts
        case Template():
            for part in message:
                yield from _flatten_message(part)
        case Interpolation(value, _, None, ""):
            yield from _flatten_message(value)
        case Interpolation(value, _, conversion, format_spec):
            yield format(convert(value, conversion), format_spec)
        case _:
            yield message


def suggest_close_match(word: object, choices: Iterable[str], min_similarity: float = 0.6) -> str:
    """Return a sentence to append to an error message, or "" if no choice is similar."""
    by_casefolded_name = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(
        str(word).casefold(), by_casefolded_name, n=1, cutoff=min_similarity
    )
    return f" Did you mean '{by_casefolded_name[matches[0]]}'?" if matches else ""
