"""The environment variables of the process in which a miner runs."""

import os

from fimbench.adapters.custom.local_files import PACKAGES_VARIABLE
from fimbench.kernels.kernel_cache import CODEGEN_SETTINGS
from fimbench.mining.miner_config import MinerConfig
from fimbench.system.cache_directory import get_cache_directory

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POLARS_MAX_THREADS",
)
# A trial must not depend on its parent process. Dask tunes the allocator (MALLOC_*) and fixes the
# hash seed, and Numba's debugging settings would slow some miners and not others.
_EXCLUDED_VARIABLES = {"PYTHONHASHSEED", *(f"NUMBA_{name}" for name in CODEGEN_SETTINGS)}


def build_environment(config: MinerConfig) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("MALLOC_") and name not in _EXCLUDED_VARIABLES
    }
    environment = {
        **inherited,
        "FIMBENCH_CACHE": str(get_cache_directory()),
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
        **dict.fromkeys(_THREAD_VARIABLES, str(config.threads)),
        **config.env,
    }
    if config.packages:
        paths = filter(None, [config.packages.directory, environment.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        environment[PACKAGES_VARIABLE] = config.packages.directory
    return environment
