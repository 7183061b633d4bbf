"""The `fimbench` command. Each subcommand imports what it needs when it runs."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from fimbench.cli import (
    algorithms,
    artifact,
    check,
    compare,
    data_commands,
    history,
    init,
    mine,
    paper,
    report,
    run,
    supports,
)
from fimbench.cli.option_groups import CommandFunction
from fimbench.cli.terminal import print_result, print_status
from fimbench.errors import InputError, MinerError
from fimbench.model.option_syntax import format_error
from fimbench.system.garbage_collector import configure_gc
from fimbench.version import __version__

app = typer.Typer(
    help="Benchmark frequent itemset miners and reproduce published experiments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print_result(f"fimbench {__version__}")
        raise typer.Exit


_COMMANDS: dict[str, CommandFunction] = {
    "run": run.run,
    "report": report.report,
    "paper": paper.write_paper,
    "compare": compare.compare,
    "history": history.history,
    "export": artifact.export,
    "reproduce": artifact.reproduce,
    "check": check.check,
    "mine": mine.mine,
    "rules": mine.mine_rules,
    "supports": supports.list_supports,
    "info": data_commands.describe_dataset,
    "datasets": data_commands.list_datasets,
    "algorithms": algorithms.list_algorithms,
    "fetch": data_commands.fetch,
    "generate": data_commands.generate,
    "init": init.init,
    "schema": run.print_schema,
}
for name, function in _COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    # The default handler also interrupts compiled code. `run` installs a handler that cleans up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads only slow start-up.
    configure_gc()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, redirected output would otherwise use a legacy code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (InputError, OSError) as error:
        print_status(f"Error: {format_error(error, 'command')}")
        sys.exit(2)
    except MemoryError:
        print_status("Error: Out of memory. Use a smaller input, or a machine with more memory.")
        sys.exit(2)
    except MinerError as error:
        print_status(f"Error: {error}")
        sys.exit(1)
