"""Select the only reading that passes every check, or raise an error with suggestions."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from fimbench.data.inference.plausibility import find_implausibility
from fimbench.data.quoted_values import preview_values
from fimbench.data.read_options import ReadOptions
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, Message
from fimbench.model.option_syntax import InterfaceText, OptionName, Options
from fimbench.model.text import format_count

_OPTIONS_LOCATION = InterfaceText("fimbench.load", "the data set's entry", "the command")
_MAX_OFFERS, _MAX_OFFERS_PER_KIND = 10, 5
# An offer omits each of these options that it does not need, trying them in this order.
_OPTIONAL = ("sheet", "separator", "split", "missing", "skip", "header", "drop", "format")


class Candidate(NamedTuple):
    """A possible reading. `failed_checks` has one message per failed check."""

    options: ReadOptions
    failed_checks: Sequence[Message]
    read: Callable[[], Transactions]


# Lists the readings that match the options. The flag `exhaustive` adds those that cannot pass.
type Readings = Callable[[ReadOptions, bool], Iterable[Candidate]]


class AmbiguousInputError(InputError):
    """`offers` holds the options of each reading that the message lists, the likeliest first."""

    offers: tuple[dict[str, Any], ...] = ()


def choose_reading(
    readings: Readings, user_options: ReadOptions, is_declared: bool = False
) -> Transactions:
    """Return the only reading that passes every check, or raise an error with suggestions.

    Its result must also be plausible, unless the options state the layout or the source does
    (`is_declared`).
    """
    passing = _list_passing(readings, user_options)
    results = [passing[0].read()] if len(passing) == 1 else []
    with suppress(InputError):  # Two readings may give equal transactions.
        results = results or [each.read() for each in passing]
    if not results or any(db.checksum() != results[0].checksum() for db in results[1:]):
        raise _make_ambiguity_error(readings, user_options, is_declared)
    if not (is_declared or _has_explicit_layout(user_options)) and (
        cause := find_implausibility(results[0])
    ):
        raise _make_ambiguity_error(readings, user_options, is_declared, cause)
    return results[0].with_reading(options=passing[0].options.to_arguments())


def _has_explicit_layout(options: ReadOptions) -> bool:
    return bool(options.format or options.item or options.split)


def _list_passing(readings: Readings, user_options: ReadOptions) -> list[Candidate]:
    return [each for each in readings(user_options, False) if not each.failed_checks]


def _make_ambiguity_error(
    readings: Readings, user_options: ReadOptions, is_declared: bool, cause: Message | None = None
) -> InputError:
    """Each offer is loaded with the options that it shows. Equal results are offered once."""
    offers: dict[str, tuple[bool, dict[str, Any], str]] = {}
    causes, errors = [t"{cause} Add"] if cause else [], []
    for candidate in islice(_rank_candidates(readings(user_options, True)), _MAX_OFFERS):
        try:
            options = _minimize_options(readings, user_options, candidate.options)
            if len(passing := _list_passing(readings, options)) != 1 or not len(
                (db := passing[0].read()).items
            ):
                continue
        except InputError as error:
            errors.append(error)
            causes.append(t"{error} Only if it is meant to be read in a less likely way, add")
            continue
        is_implausible = not is_declared and find_implausibility(db) is not None
        if is_implausible and not _has_explicit_layout(options):
            options = replace(options, format=candidate.options.format)
        causes.append(t"{[*candidate.failed_checks, 'It can be read in several ways.'][0]} Add")
        outcome = f"{candidate.options.format or 'long'}: {_describe_result(db)}"
        offers.setdefault(db.checksum(), (is_implausible, options.to_arguments(), outcome))
        del db  # The next candidate needs the memory.
    if not offers:
        return [*errors, InputError(cause or "No reading with these options gives any items.")][0]
    ranked = sorted(offers.values(), key=itemgetter(0))
    message = t"{causes[0]} one of these to {_OPTIONS_LOCATION}:"
    for _, arguments, outcome in ranked:
        message += t"\n  {Options(**arguments)}\n      {outcome}"
    if any("basket" in options for _, options, _ in ranked):
        message += t"\n{OptionName('basket')} and {OptionName('item')} take other columns too."
    ambiguity_error = AmbiguousInputError(message)
    ambiguity_error.offers = tuple(options for _, options, _ in ranked)
    return ambiguity_error


def _rank_candidates(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Yield the candidates with the fewest failed checks, then the best of each other kind."""
    # On a tie, baskets from all columns precede baskets from selected ones.
    ranked = sorted(
        candidates,
        key=lambda each: (
            len(each.failed_checks),
            bool(each.options.item and not each.options.basket),
        ),
    )
    kinds: Counter[object] = Counter()
    for each in ranked:
        options, excess = each.options, len(each.failed_checks) - len(ranked[0].failed_checks)
        basket_variant = options.format == "baskets" and (not options.drop, options.missing)
        kind = options.format, options.sheet, options.separator, options.header, not options.skip
        kinds[kind, basket_variant] += 1
        is_other = options.header == ranked[0].options.header or options.format == "baskets"
        if kinds[kind, basket_variant] <= (
            _MAX_OFFERS_PER_KIND if not excess else int(excess < 3 and is_other)
        ):
            yield each


def _minimize_options(
    readings: Readings, user_options: ReadOptions, full_options: ReadOptions
) -> ReadOptions:
    """Return `user_options` plus the fewest options that still select `full_options`."""
    options = full_options
    for key in _OPTIONAL:
        if getattr(user_options, key) is None and getattr(options, key) is not None:
            reduced_options = replace(options, **{key: None})
            with suppress(InputError):
                options = (
                    reduced_options
                    if [c.options for c in _list_passing(readings, reduced_options)]
                    == [full_options]
                    else options
                )
    return options


def _describe_result(db: Transactions) -> str:
    first = int((db.lengths > 0).argmax())
    labels = preview_values(map(repr, next(iter(db.window(first, first + 1)))), 5)
    sizes = f"{format_count(db.n_rows, 'basket')}, {format_count(db.n_items, 'item')}"
    return f"{sizes}; basket {first + 1:,} is {labels}"
