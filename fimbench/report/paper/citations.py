"""The published names of miners, and the keys in references.bib of miners and data sets."""

from collections.abc import Container
from importlib.resources import files
from typing import NamedTuple

from fimbench.analysis.dataset_groups import find_spec_entry
from fimbench.data.catalog import CATALOG
from fimbench.storage.records import Manifest

KEY_PREFIX = "fimbench:"  # Keeps the keys apart from those of an author's bibliography.


class Citation(NamedTuple):
    name: str
    key: str = ""  # Without KEY_PREFIX. Empty if there is nothing to cite.


# By the registered name in lower case, without its package, hyphens and underscores.
_ALGORITHMS = {
    "hybrid": Citation("Hybrid"),
    "shahdhobi": Citation("Shah-Dhobi", "shah"),
    "cptree": Citation("CP-tree", "tanbeer2008"),
    "cantree": Citation("CanTree", "leung2007"),
    "afpim": Citation("AFPIM", "koh2004"),
    "cats": Citation("CATS", "cheung2003"),
    "fpgrowth": Citation("FP-growth", "han2000"),
    "fpgrowthitemsets": Citation("FP-growth", "han2000"),
    "maxfpgrowth": Citation("MaxFPGrowth"),
    "fpclose": Citation("FPclose", "grahne2003"),
    "fpmax": Citation("FPmax", "grahne2003"),
    "eclat": Citation("Eclat", "zaki1997"),
    "eclatbitset": Citation("Bitset Eclat", "zaki1997"),
    "declat": Citation("dEclat", "zaki2003"),
    "declatbitset": Citation("Bitset dEclat", "zaki2003"),
    "dcharmbitset": Citation("dCHARM", "zaki2003"),
    "charmmfi": Citation("Charm-MFI"),
    "charmbitset": Citation("CHARM", "zaki2002"),
    "prepost": Citation("PrePost", "deng2012"),
    "prepost+": Citation("PrePost+", "deng2015"),
    "fin": Citation("FIN", "deng2014"),
    "dfin": Citation("dFIN", "deng2016"),
    "negfin": Citation("negFIN", "aryabarzan2018"),
    "apriori": Citation("Apriori", "agrawal1994"),
    "aprioritid": Citation("AprioriTid", "agrawal1994"),
    "aprioritidbitset": Citation("Bitset AprioriTid", "agrawal1994"),
    "aprioriclose": Citation("AprioriClose", "pasquier1999"),
    "aprioritidclose": Citation("AprioriTidClose", "pasquier1999"),
    "pascal": Citation("Pascal", "bastide2000"),
    "ssfim": Citation("SS-FIM", "djenouri2017"),
    "nafcp": Citation("NAFCP", "le2015"),
    "neclatclosed": Citation("NEclatClosed", "aryabarzan2021"),
    "treeprojection": Citation("TreeProjection", "agarwal2001"),
    "hmine": Citation("H-Mine", "pei2001"),
    "relim": Citation("Relim", "borgelt2005"),
    "lcm": Citation("LCM", "uno2004"),
    "lcmfreq": Citation("LCMfreq", "uno2004"),
    "dciclosed": Citation("DCI-Closed", "lucchese2006"),
}
_PACKAGES = {
    "pyfim": Citation("PyFIM", "borgelt2012"),
    "spmf": Citation("SPMF", "fournierviger2016"),
    "mlxtend": Citation("mlxtend", "raschka2018"),
    "pami": Citation("PAMI", "rage2024"),
    "arules": Citation("arules", "hahsler2005"),
    "spark": Citation("Spark", "li2008"),
}
_DATASET_KEYS = {
    "mushroom": "schlimmer1981",
    "chess": "shapiro1983",
    "connect": "tromp1995",
    "retail": "brijs1999",
    "accidents": "geurts2003",
    "T10I4D100K": "agrawal1994",
    "T40I10D100K": "agrawal1994",
}


def get_algorithm_citation(registered_name: str) -> Citation:
    algorithm = registered_name.rpartition("/")[2]
    letters = algorithm.lower().replace("-", "").replace("_", "")
    return _ALGORITHMS.get(letters, Citation(algorithm))


def get_package_citation(registered_name: str) -> Citation:
    """The name is empty for a miner that belongs to no package."""
    package = registered_name.rpartition("/")[0]
    return _PACKAGES.get(package, Citation(package))


def format_published_name(registered_name: str) -> str:
    """Return `FP-growth` for fp-growth, and `Eclat (PyFIM)` for pyfim/eclat."""
    package = get_package_citation(registered_name).name
    return get_algorithm_citation(registered_name).name + (package and f" ({package})")


def find_dataset_citation(manifest: Manifest, name: str) -> Citation | None:
    """Return None unless the data set is the catalog's: a user's file may share its name."""
    spec_entry, metadata = find_spec_entry(manifest, name), manifest.datasets[name]
    entry = CATALOG.get(spec_entry.get("use") or name)
    if entry and (entry.rows, entry.items) == (metadata.rows, metadata.items):
        return Citation(entry.name, _DATASET_KEYS.get(entry.name, ""))
    return None


def format_bibliography(cited_keys: Container[str]) -> str:
    """Return the BibTeX entries of `cited_keys`, which include KEY_PREFIX."""
    entries = (files(__package__) / "references.bib").read_text("utf-8").strip().split("\n\n")
    return "".join(
        f"{entry}\n\n"
        for entry in entries
        if entry.partition("{")[2].partition(",")[0] in cited_keys
    )
