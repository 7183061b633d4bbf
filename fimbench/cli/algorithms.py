"""`fimbench algorithms`: list the miners and their options."""

import json
from collections import defaultdict

from fimbench.cli.terminal import print_result, print_table
lazy from fimbench.miners.miner_options import get_option_fields
lazy from fimbench.mining.registry import list_miner_names, list_plugin_names, make_miner


def list_algorithms() -> None:
    """List every miner with its source, targets and options, and whether it is installed."""
    miner_rows, plugin_names, install_hints = [], list_plugin_names(), []
    names_by_option: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in list_miner_names():
        miner = make_miner(name)
        if missing := miner.missing():
            install_hints.append(f"  {missing}")
        # A plug-in's targets are unknown until it is imported, which listing must not do.
        targets = "(its own)" if name in plugin_names else " ".join(miner.targets)
        source = miner.version() if name in plugin_names else miner.source
        miner_rows.append((name, source, targets, "no" if missing else "yes"))
        for option in get_option_fields(miner):
            setting = f"{option.name}: {json.dumps(getattr(miner, option.name), default=str)}"
            names_by_option[setting, option.metadata.get("help", "")].append(name)
    print_table(("name", "source", "targets", "installed"), miner_rows)
    option_rows = [
        (setting, ", ".join(names), help_text)
        for (setting, help_text), names in names_by_option.items()
    ]
    print_table(("option and default", "of", "meaning"), option_rows, title="Options")
    if install_hints:
        print_result("\n".join(["\nTo install the rest", *dict.fromkeys(install_hints)]))
