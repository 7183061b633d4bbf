"""SPMF's Java miners. It is under the GPL, so users point SPMF_JAR at their own copy."""

import os
import re
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from fimbench.adapters.custom.local_files import hash_files
from fimbench.adapters.file_input import CallDirectory, InputFile
from fimbench.adapters.native_rules import to_float_threshold
from fimbench.adapters.program import Program, get_last_lines
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, MinerError
from fimbench.miners.contract import Trace
from fimbench.model.program_formats import InputFormat
from fimbench.model.query import Query, Target

# For each algorithm with a length limit, the arguments between the support and that limit.
_BEFORE_MAX_LENGTH: dict[str, list[str]] = {
    **{name: [] for name in ("Apriori", "FPGrowth_itemsets", "HMine", "LCMFreq")},
    **{name: [] for name in ("dEclat", "dEclat_bitset", "Pascal")},
    **{name: ["false"] for name in ("Apriori_TID", "AprioriTID_Bitset", "Eclat", "Eclat_bitset")},
}
# By their bytecode in 2.59, these read the input after their clock has started. The others load
# it before, and Charm_MFI's clock also omits its search for closed itemsets.
_TIMED_WITH_READING = frozenset(
    {
        *("Apriori", "Apriori_TID", "AprioriTID_Bitset", "AprioriClose", "HMine", "Relim", "SSFIM"),
        *("FPGrowth_itemsets", "FPClose", "FPMax", "DCI_Closed"),
        *("PrePost", "PrePost+", "FIN", "DFIN", "NegFIN", "Pascal"),
    }
)
# For each itemset miner that SPMF combines with rule generation: that algorithm, and its fields.
_RULE_ALGORITHMS = {
    "Apriori": ("Apriori_association_rules", ("confidence",)),
    "FPGrowth_itemsets": ("FPGrowth_association_rules", ("confidence", "max_consequent_length")),
}
_TAKES_MIN_COUNT = frozenset({"DCI_Closed"})  # The others take a share of the rows.
_REJECTION_REASONS = {
    "Apriori_with_hash_tree": "loses itemsets",
    "NEclatClosed": "loses closed itemsets",
    "NAFCP": "reports itemsets that are not closed",
    "dCharm_bitset": "reports itemsets that are not closed",
    "FPGrowth_itemsets_with_strings": "is FPGrowth_itemsets with another file format",
}
# AprioriClose reports a negative time if no item is frequent.
_REPORTED_TIME = re.compile(r"Total time ~?:? *(-?\d+) ms")
_DESCRIPTION_PREFIX = "ca/pfv/spmf/algorithmmanager/descriptions/"
_OTHER_PATTERN_TYPES = re.compile(rb"(?i)rare|generator|correlated|multiple thresholds|top-k")
_MAIN_CLASS = "ca/pfv/spmf/gui/Main.class"
_VERSION_CONSTANT = re.compile(rb"\x01\x00[\x04\x05](\d\.\d\d[a-z]?)")


def _get_jar_path() -> Path:
    return Path(os.environ.get("SPMF_JAR", "")).absolute()


def _read_jar_members(prefix: str) -> list[bytes]:
    """Return the members whose names start with `prefix`, or none if the jar is unreadable."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(_get_jar_path()) as jar:
        return [jar.read(name) for name in jar.namelist() if name.startswith(prefix)]
    return []


@dataclass(frozen=True)
class Spmf(Program):
    algorithm: str

    source: ClassVar[str] = "SPMF (Java)"
    rule_pattern = (
        r"(?P<antecedent>.*)==>(?P<consequent>.*)#SUP: (?P<count>\d+) #CONF: (?P<confidence>\S+)"
    )

    def missing(self) -> str | None:
        if not zipfile.is_zipfile(_get_jar_path()):
            return (
                "SPMF_JAR does not name a jar: export SPMF_JAR=spmf.jar, "
                "from https://www.philippe-fournier-viger.com/spmf/"
            )
        if not shutil.which("java"):
            return "java is not on the PATH: apt install default-jre-headless"
        return super().missing()

    def version(self) -> str:
        match = _VERSION_CONSTANT.search(b"".join(_read_jar_members(_MAIN_CLASS)))
        number = f" {match[1].decode()}" if match else ""
        return f"SPMF{number} {hash_files([_get_jar_path()])}"

    def techniques(self) -> list[str]:
        """Releases use one name for different Apriori variants, so the jar's classes decide."""
        classes = set()
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(_get_jar_path()) as jar:
            classes = {Path(name).stem for name in jar.namelist()}
        if self.algorithm == "Apriori" and "AlgoAprioriFAST" in classes:  # In 2.65, not in 2.59.
            return [
                "the optimised variant AprioriFAST",
                "merging of equal transactions",
                "items renamed by frequency",
                "bitmap subset tests for up to 64 items",
                "transactions that shrink between passes",
            ]
        if self.algorithm == "Apriori" and classes:
            return ["a plain list of candidates in place of the hash tree"]
        if self.algorithm == "Apriori_TID" and classes:
            techniques = [
                "a set of transaction ids for each itemset in place of the paper's entries"
            ]
            if "AlgoAprioriTID_FAST" in classes:  # From 2.66.
                techniques.append("the optimised variant that keeps dense sets as bitsets")
            return techniques
        return []

    def skip_reason(self, query: Query) -> str | None:
        lacks_max_length = query.max_length and self.algorithm not in _BEFORE_MAX_LENGTH
        if query.confidence and self.algorithm in _RULE_ALGORITHMS:
            reason = query.get_skip_reason(_RULE_ALGORITHMS[self.algorithm][1])
            return reason or ("has no max_length for rules" if query.max_length else None)
        return super().skip_reason(query) or ("has no max_length" if lacks_max_length else None)

    def prepare(self, db: Transactions) -> InputFile:
        """SPMF's format has positive item numbers, and DCI_Closed fails on item 0."""
        return InputFile(db, InputFormat(first_item=1))

    def mine(self, prepared: InputFile, query: Query, trace: Trace) -> CallDirectory:
        call = CallDirectory(prepared)
        java = [
            shutil.which("java") or "java",
            f"-XX:ActiveProcessorCount={query.threads}",
            "-XX:MaxRAMPercentage=90",  # The harness enforces the memory limit.
            "-XX:-UsePerfData",
            f"-Djava.util.prefs.userRoot={call.path}",
        ]
        # SPMF rounds this share of the rows up.
        share = f"{(query.min_count - 0.5) / max(prepared.db.n_rows, 1):.17f}"
        parameters = [str(query.min_count) if self.algorithm in _TAKES_MIN_COUNT else share]
        if query.max_length:
            parameters += [*_BEFORE_MAX_LENGTH[self.algorithm], str(query.max_length)]
        if query.confidence:
            parameters.append(f"{to_float_threshold(query.confidence):.17f}")
        if query.max_consequent_length:  # It follows the antecedent's limit.
            parameters += [str(prepared.max_row_length), str(query.max_consequent_length)]
        arguments = [
            "-jar",
            str(_get_jar_path()),
            "run",
            _RULE_ALGORITHMS[self.algorithm][0] if query.confidence else self.algorithm,
            str(call.input_path),
            str(call.output_path),
        ]
        summary = self.run_process([*java, *arguments, *parameters], call.path, None, trace)
        # With rules, the time of the itemsets is followed by that of the rules.
        stage_count = 2 if query.confidence else 1
        milliseconds = [*map(int, _REPORTED_TIME.findall(summary))][:stage_count]
        if len(milliseconds) < stage_count:  # SPMF exits with status 0 even after an error.
            raise MinerError(f"SPMF failed: {get_last_lines(summary)}")
        trace.reported_seconds = max(sum(milliseconds), 0.5) / 1000  # Its clock counts whole ms.
        trace.is_reported_time_comparable = self.algorithm in _TIMED_WITH_READING
        return call

    def to_fimi_lines(self, text: bytes) -> bytes:
        text = re.sub(rb" #IS_GENERATOR \w+", b"", text)  # Pascal annotates each itemset.
        return text.replace(b"#SUP:", b"(").replace(b"\n", b")\n")


@dataclass(frozen=True)
class SpmfClosed(Spmf):
    targets: ClassVar[tuple[Target, ...]] = ("closed",)


@dataclass(frozen=True)
class SpmfMaximal(Spmf):
    targets: ClassVar[tuple[Target, ...]] = ("maximal",)


# By an output type that SPMF declares. A maximal miner declares "Frequent itemsets" too.
_ADAPTERS_BY_OUTPUT_TYPE = {
    "Frequent maximal itemsets": SpmfMaximal,
    "Frequent closed itemsets": SpmfClosed,
    "Frequent itemsets": Spmf,
}


def _has_constants(class_file: bytes, *strings: str) -> bool:
    """Search for each string in the encoding of a class file's constant pool."""
    return all(b"\x01" + len(s.encode()).to_bytes(2) + s.encode() in class_file for s in strings)


def find_spmf_adapter(algorithm: str) -> type[Spmf] | None:
    """Look up an itemset miner in the jar, which describes each algorithm in a class of its own."""
    if reason := _REJECTION_REASONS.get(algorithm):
        raise InputError(
            f"There is no miner 'spmf/{algorithm}', because in SPMF 2.59 it {reason}. "
            "A spec can still run it with `command:`."
        )
    adapters = (
        adapter
        for description in _read_jar_members(_DESCRIPTION_PREFIX)
        if _has_constants(description, algorithm, "Simple transaction database", "Minsup (%)")
        if not _OTHER_PATTERN_TYPES.search(description)
        for output_type, adapter in _ADAPTERS_BY_OUTPUT_TYPE.items()
        if _has_constants(description, output_type)
    )
    return next(adapters, None)
