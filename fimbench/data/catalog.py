"""The data sets of the FIMI repository, and the lookup of their local copies."""

import os
from dataclasses import dataclass
from pathlib import Path

from fimbench.errors import InputError, suggest_close_match
from fimbench.system.cache_directory import get_cache_directory

BUNDLED_DIRECTORY = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    rows: int
    items: int
    sha256: str | None  # Of the decompressed file. If None, only the counts are verified.
    description: str
    credit: str
    bundled: bool = False

    @property
    def cache_path(self) -> Path:
        return get_cache_directory() / "data" / f"{self.name}.dat"

    def find_local_copy(self) -> Path | None:
        """Return the first copy in FIMBENCH_DATA, the package or the cache, or None."""
        return (
            find_custom_copy(self.name)
            or _find_copy_in(BUNDLED_DIRECTORY, self.name)
            or _find_copy_in(self.cache_path.parent, self.name)
        )


def find_custom_copy(name: str) -> Path | None:
    """Return NAME.dat or NAME.dat.gz in the directory FIMBENCH_DATA, or None."""
    directory = os.environ.get("FIMBENCH_DATA")
    return _find_copy_in(Path(directory), name) if directory and Path(name).name == name else None


def _find_copy_in(directory: Path, name: str) -> Path | None:
    paths = (directory / f"{name}.dat", directory / f"{name}.dat.gz")
    # Unlike Path.is_file, this is also just false for a name that is too long.
    return next((path for path in paths if os.path.isfile(path)), None)  # noqa: PTH113


_UCI = "UCI Machine Learning Repository, CC BY 4.0"
_ACKNOWLEDGEMENT_REQUEST = "The authors ask for an acknowledgement and a copy of your work"
_FIMI = "FIMI repository"
_QUEST = f"IBM Almaden Quest generator; {_FIMI}"

# fmt: off
_ENTRIES = (
    CatalogEntry("mushroom", 8_124, 119,
          "6cf94bc482712c3936f0b40c921381ab2b776c3d9941880fecac4d83ca5cbeb5",
          "traits of mushrooms", f"J. Schlimmer, doi:10.24432/C5959T; {_UCI}", bundled=True),
    CatalogEntry("chess", 3_196, 75,
          "a12ea887df58a396709430af5bf0a9a32d1f6eba8e7c13dd41f28b98572c5db2",
          "chess endgames", f"A. Shapiro, doi:10.24432/C5DK5C; {_UCI}", bundled=True),
    CatalogEntry("connect", 67_557, 129,
          "4af29e7a6e3dc9da6698ddd6440d619a76450623ee2166c011e317c58291fd8a",
          "Connect Four positions", f"J. Tromp, doi:10.24432/C59P43; {_UCI}"),
    CatalogEntry("retail", 88_162, 16_470,
          "d967431ba522e32f0fbb243f2ee113ecd4cb374cb0234c1b0858dae1d499a055",
          "shop receipts", f"Brijs et al., KDD 1999. {_ACKNOWLEDGEMENT_REQUEST}"),
    CatalogEntry("T10I4D100K", 100_000, 870,
          "464d7b87aa7fdc0dc432ddad0493515569b2968b0f229ce39399c454a8c62e0c",
          "synthetic baskets", _QUEST),
    CatalogEntry("T40I10D100K", 100_000, 942, None, "synthetic baskets", _QUEST),
    CatalogEntry("pumsb", 49_046, 2_113,
          "46cbcb3b491d7948aaadc5a6a858c13d14fe3bc031a03cd1b5685a19843ec180",
          "census records", _FIMI),
    CatalogEntry("pumsb_star", 49_046, 2_088,
          "95871a1109496a716742dfc81be91d3f9a3af3f9c4ffb4ac8ca43fbae7faf3c0",
          "pumsb less its commonest items", _FIMI),
    CatalogEntry("accidents", 340_183, 468,
          "8c2275550966e3cb4b6066f2bb168489a9566c500af559fa3925f1b11d97f0cd",
          "traffic accidents", f"Geurts et al., 2003. {_ACKNOWLEDGEMENT_REQUEST}"),
    CatalogEntry("kosarak", 990_002, 41_270,
          "b7855ba155567d52390aa2a9eb09bb91ca27b5c737d358010501038f42d13dcf",
          "clicks on a news site", _FIMI),
    CatalogEntry("webdocs", 1_692_082, 5_267_656,
          "ab0f87cd26b9ecdce9a3e08a78e2f1609bf30cb71fa6c11f59d11a00663dc7cd",
          "words of web pages", _FIMI),
)
# fmt: on

CATALOG: dict[str, CatalogEntry] = {entry.name: entry for entry in _ENTRIES}


def is_dataset_name(name: str) -> bool:
    """Whether `name` is in the catalog or in the directory FIMBENCH_DATA."""
    return name in CATALOG or find_custom_copy(name) is not None


def get_catalog_entry(name: str) -> CatalogEntry:
    if name not in CATALOG:
        hint = suggest_close_match(name, CATALOG) or " `fimbench datasets` lists the names."
        raise InputError(f"The catalog has no data set named {name!r}.{hint}")
    return CATALOG[name]
