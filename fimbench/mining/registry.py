"""Find a miner by name, or create the one that a spec describes. No third-party code runs here."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
lazy from importlib.metadata import entry_points

from fimbench.errors import InputError, suggest_close_match
from fimbench.miners.contract import Miner
from fimbench.miners.miner_options import validate_options
lazy from fimbench.adapters.custom.command import Command
lazy from fimbench.adapters.custom.function import FileFunction
lazy from fimbench.adapters.custom.plugin import Plugin
lazy from fimbench.adapters.external.spmf import find_spmf_adapter

DEFAULT_MINER = "hybrid"

# Each module is imported only when its miner is created.
BUILT_INS = {
    "hybrid": "miners.hybrid.hybrid_miner:Hybrid",
    "shah-dhobi": "miners.trees.shah_dhobi:ShahDhobi",
    "cp-tree": "miners.trees.cp_tree:CPTree",
    "cantree": "miners.trees.cantree:CanTree",
    "afpim": "miners.trees.afpim:Afpim",
    "cats": "miners.trees.cats:Cats",
    "fp-growth": "miners.trees.fp_growth:FPGrowth",
    "eclat": "miners.vertical.eclat:Eclat",
    "declat": "miners.vertical.declat:DEclat",
    "prepost": "miners.vertical.prepost:PrePost",
    "prepost+": "miners.vertical.prepost:PrePostPlus",
    "apriori": "miners.levelwise.apriori:Apriori",
    "apriori-tid": "miners.levelwise.apriori_tid:AprioriTid",
    "tree-projection": "miners.levelwise.tree_projection:TreeProjection",
}

# By adapter, which is named after its package. Each algorithm keeps the package's own name for it.
_EXTERNAL_ALGORITHMS = {
    "pyfim:PyFim": "fpgrowth eclat apriori",
    "rusket:Rusket": "fpgrowth eclat fin negfin",
    "mlxtend:Mlxtend": "fpgrowth",
    "mlxtend:MlxtendApriori": "apriori",
    "mlxtend:MlxtendMaximal": "fpmax",
    "efficient_apriori:EfficientApriori": "apriori",
    "pami:Pami": "FPGrowth Apriori ECLAT ECLATbitset",
    "pami:PamiMaximal": "MaxFPGrowth",
    # These were checked in SPMF 2.59. `make_miner` finds the other itemset miners of a user's jar.
    "spmf:Spmf": (
        "Apriori Apriori_TID AprioriTID_Bitset FPGrowth_itemsets Eclat Eclat_bitset dEclat "
        "dEclat_bitset PrePost PrePost+ FIN DFIN NegFIN HMine Relim LCMFreq SSFIM Pascal"
    ),
    "spmf:SpmfClosed": ("FPClose LCM Charm_bitset DCI_Closed AprioriClose Apriori_TIDClose"),
    "spmf:SpmfMaximal": "FPMax Charm_MFI",
    "arules:Arules": "eclat apriori",
    "spark:Spark": "fpgrowth",
}
EXTERNAL_MINERS = {
    f"{adapter.partition(':')[0].replace('_', '-')}/{algorithm}": f"adapters.external.{adapter}"
    for adapter, algorithms in _EXTERNAL_ALGORITHMS.items()
    for algorithm in algorithms.split()
}

PLUGIN_GROUP = "fimbench.miners"


def list_plugin_names() -> list[str]:
    """Return the miners of installed packages. They cannot shadow a name that fimbench defines."""
    names = entry_points(group=PLUGIN_GROUP).names
    return sorted(names - BUILT_INS.keys() - EXTERNAL_MINERS.keys())


def list_miner_names() -> list[str]:
    return [*BUILT_INS, *EXTERNAL_MINERS, *list_plugin_names()]


def is_function_reference(name: str) -> bool:
    """Return whether `name` is FILE.py:FUNCTION, or an incomplete form of it."""
    return ".py:" in name or name.endswith(".py")


def make_miner(
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    command: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    base_directory: Path = Path(),
) -> Miner:
    """Create the miner that a user names in a spec, on the command line or in Python.

    `name` is one that `fimbench algorithms` lists, or FILE.py:FUNCTION. Relative paths are
    resolved against `base_directory`.
    """
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f"options must map option names to values, not be {options!r}.")
    options = dict(options or {})
    if command is not None:
        return Command.from_arguments(command, options, base_directory)
    if not isinstance(name, str):
        raise InputError(f"algorithm must be a name such as '{DEFAULT_MINER}', not {name!r}.")
    if is_function_reference(name):
        return FileFunction.from_reference(name, options, base_directory)
    if class_path := BUILT_INS.get(name) or EXTERNAL_MINERS.get(name):
        module, _, class_name = class_path.partition(":")
        miner_class: type[Miner] = getattr(import_module(f"fimbench.{module}"), class_name)
        algorithm = name.split("/")[1:]  # One adapter serves all the algorithms of a package.
        return miner_class(*algorithm, **validate_options(name, miner_class, options))
    if name in list_plugin_names():
        return Plugin(options, PLUGIN_GROUP, name)
    package, _, spmf_name = name.partition("/")
    if package == "spmf" and (adapter := find_spmf_adapter(spmf_name)):
        return adapter(spmf_name, **validate_options(name, adapter, options))
    hint = suggest_close_match(name, list_miner_names()) or " `fimbench algorithms` lists them."
    raise InputError(f"There is no miner '{name}'.{hint}")


def require_installed(miner: Miner, name: str) -> Miner:
    if missing := miner.missing():
        raise InputError(f"{name} cannot run: {missing}")
    return miner
