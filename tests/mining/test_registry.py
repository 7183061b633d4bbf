import subprocess
import sys

import pytest

from fimbench.errors import InputError
from fimbench.mining.registry import make_miner


def test_describing_a_miner_runs_no_third_party_code(write_script, tmp_path):
    write_script("raise SystemExit('the file was run')")
    code = """if True:
        import sys
        from fimbench.mining.registry import EXTERNAL_MINERS, make_miner
        for miner in [make_miner("miner.py:mine"), *map(make_miner, EXTERNAL_MINERS)]:
            miner.missing(), miner.version()
        assert not {"fim", "rusket", "mlxtend", "PAMI", "efficient_apriori"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "module.py"}, "FILE.py:FUNCTION"),
        ({"name": "a.py:f", "options": {"min_count": 3}}, "set by fimbench"),
        ({"name": "a.py:f", "options": {"target": "open"}}, "all, closed, maximal"),
        ({"command": []}, "needs a program"),
        ({"command": ["./a", "{input}", "{mincount}"]}, "Did you mean 'min_count'"),
        ({"command": ["./a", "{input}", "{min_count}", ">", "{output}"]}, "not run by a shell"),
        ({"command": ["./a"], "options": {"depth": 1}}, "no {depth}"),
    ],
)
def test_a_bad_entry_is_rejected(entry, message):
    with pytest.raises(InputError, match=message):
        make_miner(**entry)
