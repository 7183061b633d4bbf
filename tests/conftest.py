import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.fixtures.custom_miners", "tests.fixtures.synthetic_runs"]

# Seeded and quick. The first example of a test may have to wait for compilation.
settings.register_profile(
    "fimbench",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("fimbench")


@pytest.fixture(scope="session")
def fimi_directory():
    """The directory that FIMBENCH_DATA names. Tests that need it skip without it."""
    if not os.environ.get("FIMBENCH_DATA"):
        pytest.skip("FIMBENCH_DATA is not set")
    return Path(os.environ["FIMBENCH_DATA"])


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a temporary directory."""

    def run(*arguments, env=None, **options):
        return subprocess.run(
            [sys.executable, "-m", "fimbench", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | (env or {}),
            timeout=300,
            **options,
        )

    return run


@pytest.fixture(scope="session", autouse=True)
def _private_host_lock(tmp_path_factory):
    """Tests time nothing, so they need not wait for each other or for a real run."""
    os.environ["FIMBENCH_HOST_LOCK"] = str(tmp_path_factory.mktemp("lock") / "machine")
