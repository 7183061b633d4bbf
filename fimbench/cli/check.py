"""`fimbench check`: test a miner against the oracle."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated

import typer

from fimbench.cli.query_options import MinerOptions, parse_miner_options
from fimbench.cli.terminal import print_result
from fimbench.errors import InputError, suggest_close_match
lazy from fimbench.conformance.isolated_miner import SpecEntry
lazy from fimbench.conformance.large_inputs import LARGE_INPUTS
lazy from fimbench.conformance.verdict_text import format_failure, format_verdict
lazy from fimbench.conformance.verdicts import Verdict, check_miner
lazy from fimbench.miners.contract import Miner
lazy from fimbench.mining.registry import make_miner, require_installed
lazy from fimbench.runner.planning.planned_miners import plan_miners
lazy from fimbench.runner.trials.server_environment import build_environment
lazy from fimbench.spec.spec_files import find_spec, read_spec
lazy from fimbench.system.command_lines import split_command
lazy from fimbench.system.quantities import parse_duration


def check(
    algorithm: Annotated[
        str | None,
        typer.Argument(
            metavar="[MINER]",
            help="A name from `fimbench algorithms`, FILE.py:FUNCTION, or a spec with --entry.",
        ),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='A program: "./fim_all {input} {min_count} {output}".'),
    ] = None,
    entry: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The miner of the spec to check, with its settings."),
    ] = None,
    option: MinerOptions = None,
    cases: Annotated[
        int, typer.Option(min=0, metavar="N", help="Random inputs for each kind of query.")
    ] = 50,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the random inputs.")] = 0,
    time_limit: Annotated[
        str, typer.Option(metavar="TIME", help="The limit for one input, excluding compilation.")
    ] = "10s",
    large: Annotated[
        bool, typer.Option(help="Also run the inputs with many items and long rows.")
    ] = True,
) -> None:
    """Test a miner against brute force, and show a smallest input that it gets wrong."""
    if (algorithm is None) == (command is None):
        raise InputError("Give either a miner (a name or FILE.py:FUNCTION) or --command.")
    run_check = partial(
        check_miner,
        n_random=cases,
        seed=seed,
        time_limit=parse_duration(time_limit),
        large_inputs=LARGE_INPUTS if large else (),
    )
    if algorithm is None or not (entry or algorithm.endswith((".yaml", ".yml"))):
        if entry:
            raise InputError("--entry needs a spec in place of --command.")
        _print_verdicts(run_check(_create_miner(algorithm, command, option)))
        return
    if option:
        raise InputError("--option does not apply to a spec. Set the miner's options there.")
    for spec_entry in _prepare_entries(algorithm, entry):
        print_result(f"Checking {spec_entry.config.name}")
        _print_verdicts(run_check(spec_entry))


def _create_miner(algorithm: str | None, command: str | None, option: MinerOptions) -> Miner:
    try:
        arguments = None if command is None else split_command(command)
    except ValueError as error:
        raise InputError(f"--command cannot be split into words: {error}.") from None
    miner = make_miner(algorithm, parse_miner_options(option), command=arguments)
    return require_installed(miner, algorithm or "The command")


def _prepare_entries(spec_name: str, entry_name: str | None) -> list[SpecEntry]:
    """Install and build the entry. One that sweeps an option gives one result for each value."""
    spec = read_spec(find_spec(spec_name))
    configs = spec.experiment.miner_configs
    selected = [config for config in configs if entry_name in (config.name, config.family)]
    if not selected:
        names = list(dict.fromkeys(config.family for config in configs))
        raise InputError(
            f"--entry must name one of the spec's miners: {', '.join(names)}."
            f"{suggest_close_match(entry_name, names)}"
        )
    planned_miners = plan_miners(selected, spec.directory)
    for planned in planned_miners:
        if planned.missing_reason:
            raise InputError(f"{planned.config.name} cannot run: {planned.missing_reason}")
    return [
        SpecEntry(planned.config, spec.directory, build_environment(planned.config))
        for planned in planned_miners
    ]


def _print_verdicts(pending_verdicts: Iterable[Verdict]) -> None:
    verdicts = []
    for verdict in pending_verdicts:
        verdicts.append(verdict)
        if not verdict.skip_reason:
            print_result(format_verdict(verdict))
        if verdict.failure:
            print_result("\n".join(["", *format_failure(verdict.failure)]))
            raise typer.Exit(1)
    skip_reasons = [verdict.skip_reason for verdict in verdicts if verdict.skip_reason]
    n_passed = sum(verdict.n_passed for verdict in verdicts)
    if not n_passed:
        raise InputError(f"Nothing could be checked: the miner {skip_reasons[0]}.")
    for reason in dict.fromkeys(skip_reasons):
        print_result(f"Not checked, and not required: the miner {reason}.")
    if skipped_count := sum(bool(verdict.limit_error) for verdict in verdicts):
        print_result(f"The miner exceeded a limit on {skipped_count} of the large inputs.")
    print_result(f"All {n_passed:,} answers are right.")
