import sys

from fimbench.conformance.miner_calls import run_miner
from fimbench.mining.registry import list_miner_names, make_miner
from fimbench.model.query import Query

EXPECTED = [(("a",), 2), (("a", "b"), 2), (("b",), 3), (("b", "c"), 2), (("c",), 2)]


def test_entry_points_offer_functions_and_classes(write_script, tmp_path, monkeypatch, db):
    source = """
        from dataclasses import dataclass, field
        from fimbench.miners.contract import Miner
        from fimbench.itemsets.flat_itemsets import FlatItemsets

        @dataclass(frozen=True)
        class Subclass(Miner):
            slack: int = field(default=0, kw_only=True)
            input_form = "tables"
            def version(self): return "1"
            def mine(self, db, query, trace):
                return frequent(db.to_lists(), query.min_count - self.slack)
            def collect(self, native, db, query): return FlatItemsets.from_pairs(native, db)
    """
    module = write_script(source, "lab_miners.py")
    info = tmp_path / "lab-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    entries = (
        "lab/plain = lab_miners:frequent\nlab/subclass = lab_miners:Subclass\neclat = lab_miners:x"
    )
    (info / "entry_points.txt").write_text(f"[fimbench.miners]\n{entries}\n")
    monkeypatch.syspath_prepend(tmp_path)

    assert list_miner_names()[-2:] == ["lab/plain", "lab/subclass"]
    assert list_miner_names().count("eclat") == 1
    plain, subclass = make_miner("lab/plain"), make_miner("lab/subclass", options={"slack": 1})
    before = plain.version()
    assert before.startswith("lab 1.0 ") and plain.missing() is None
    assert "lab_miners" not in sys.modules
    plain.load(), subclass.load()
    assert (plain.compiles, subclass.input_form) == (True, "tables")
    assert (
        sorted(run_miner(plain, db, Query(2)))
        == sorted(run_miner(subclass, db, Query(3)))
        == EXPECTED
    )
    module.write_text("changed = True")
    assert plain.version() != before
