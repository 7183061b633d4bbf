"""Christian Borgelt's C programs, through PyFIM."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar

from fimbench.adapters.external.packaged_miner import PackagedMiner
from fimbench.adapters.list_input import ListInputMiner
from fimbench.adapters.native_results import from_python
from fimbench.adapters.native_rules import from_python_rules, to_float_threshold
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query, Target

_TARGETS = {"all": "s", "closed": "c", "maximal": "m"}
# PyFIM ignores letters that it does not know, so a typo would silently time the default.
_MODES = {"fpgrowth": "lxiu", "eclat": "lxiuy", "apriori": "xty"}
_VARIANTS = {"fpgrowth": "scdt", "eclat": "aeibtsrod", "apriori": "b"}


@dataclass(frozen=True)
class PyFim(PackagedMiner, ListInputMiner):
    mode: str = field(
        default="",
        kw_only=True,
        metadata={"help": "Switches: x for no perfect extensions, l for no 16-items machine."},
    )
    algo: str | None = field(
        default=None,
        kw_only=True,
        metadata={"help": "PyFIM's letter for a variant of the algorithm."},
    )

    source: ClassVar[str] = "PyFIM (C)"
    targets: ClassVar[tuple[Target, ...]] = ("all", "closed", "maximal")
    task_fields: ClassVar[tuple[str, ...]] = ("confidence", "max_consequent_length")
    distribution: ClassVar[str] = "pyfim"
    module: ClassVar[str] = "fim"

    def __post_init__(self) -> None:
        modes, variants = _MODES[self.algorithm], _VARIANTS[self.algorithm]
        if not set(self.mode) <= set(modes):
            raise InputError(f"mode of pyfim/{self.algorithm} takes the letters {modes}.")
        if self.algo not in (None, *variants):
            raise InputError(f"algo of pyfim/{self.algorithm} is one of {', '.join(variants)}.")

    def skip_reason(self, query: Query) -> str | None:
        if query.target != "all" and query.max_length and self.algorithm != "apriori":
            return f"gets {query.target} itemsets wrong under a max_length"
        if query.target != "all" and (self.algorithm, self.algo) == ("fpgrowth", "d"):
            return f"does not mine {query.target} itemsets with algo d"
        if query.confidence and query.max_consequent_length != 1:
            return "mines rules only with max_consequent_length: 1"
        return super().skip_reason(query)

    def mine(self, prepared: list[list[int]], query: Query, trace: Trace) -> Any:
        arguments = {
            "target": _TARGETS[query.target],
            "supp": -query.min_count,
            "report": "#" if query.output == "count" else "a",
            "mode": self.mode,
            "zmax": query.max_length,
            "algo": self.algo,
        }
        if query.confidence:
            arguments |= {
                "target": "r",
                "conf": 100 * to_float_threshold(query.confidence),
                "report": "ac",
                "mode": self.mode + "o",  # By default, `supp` applies to the antecedent alone.
                "zmin": 2,  # No empty antecedent.
            }
        if query.confidence and query.max_length == 1:
            return []  # PyFIM rejects a zmax below zmin.
        mine = getattr(self.import_library(), self.algorithm)
        return mine(
            prepared, **{key: value for key, value in arguments.items() if value is not None}
        )

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets | Counts:
        if query.confidence:
            rules = [(body, (head,), count, confidence) for head, body, count, confidence in native]
            return from_python_rules(rules, db)
        if query.output == "itemsets":
            return from_python(native, db)
        by_length: Counter[int] = Counter()
        for (length, _), n_itemsets in dict(native).items():
            by_length[length] += int(n_itemsets)
        return Counts(dict(sorted(by_length.items())))
