import subprocess
import sys

import fimbench


def test_every_exported_name_is_listed_and_resolves():
    assert set(fimbench.__all__) <= set(dir(fimbench))
    assert [getattr(fimbench, name).__name__ for name in fimbench.__all__] == fimbench.__all__


def test_importing_the_package_loads_only_its_version():
    code = "import sys, fimbench; print(*(name for name in sys.modules if 'fimbench.' in name))"
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert output.split() == ["fimbench.version"]


def test_help_imports_no_numerical_library(cli):
    process = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "numba"}
