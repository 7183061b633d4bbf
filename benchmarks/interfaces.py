"""From the user's input to the user's result, through each interface."""

import subprocess
import sys
from pathlib import Path

import fimbench
from benchmarks.experiments import TIMEOUT_SECONDS, load_survey_dataset, run_spec, write_fimi
from benchmarks.shapes import SHAPES, to_lists, to_one_hot


class Lists:
    params = (["integers", "strings"],)
    param_names = ("labels",)
    timeout = TIMEOUT_SECONDS

    def setup(self, labels: str) -> None:
        db = load_survey_dataset("quest-T10I4D100K")
        self.rows = to_lists(db, int if labels == "integers" else str)
        self.time_to_tuples(labels)

    def time_to_tuples(self, labels: str) -> None:
        list(fimbench.mine(self.rows, 0.001))


class Results:
    timeout = TIMEOUT_SECONDS

    def setup(self) -> None:
        self.db = fimbench.load("chess")
        self.frame, self.itemsets = to_one_hot(self.db), fimbench.mine(self.db, 0.6)
        fimbench.mine(self.frame, 0.9).to_frame()
        self.itemsets.rules(0.99, top=10)

    def time_one_hot_to_arrow(self) -> None:
        fimbench.mine(self.frame, 0.6).to_arrow()

    def time_list_in_memory(self) -> None:
        fimbench.mine(self.db, 0.5)

    def time_to_frame(self) -> None:
        self.itemsets.to_frame()

    def time_top_itemsets(self) -> None:
        fimbench.mine(self.db, top=1000)

    def time_top_rules(self) -> None:
        self.itemsets.rules(0.99, top=10)


class Files:
    """Read a FIMI file and count its itemsets."""

    params = (list(SHAPES), ["all", "closed", "maximal"], [1, 2])
    param_names = ("shape", "target", "threads")
    timeout = TIMEOUT_SECONDS

    def setup_cache(self) -> None:
        for name, shape in SHAPES.items():
            write_fimi(shape.generate(), f"{name}.dat")

    def setup(self, shape: str, target: str, threads: int) -> None:
        self.time_read_and_count(shape, target, threads)

    def time_read_and_count(self, shape: str, target: str, threads: int) -> None:
        fimbench.count(f"{shape}.dat", SHAPES[shape].support, target=target, threads=threads)


class FileToFile:
    """Trials with `scope: file` that write their itemsets, as an outside program's do."""

    params = (["chess", "mushroom", "survey", "clicks", "documents"], ["all", "closed", "maximal"])
    param_names = ("dataset", "target")
    timeout = TIMEOUT_SECONDS
    unit = "seconds"

    def setup_cache(self) -> None:
        for name in SHAPES.keys() & self.params[0]:
            write_fimi(SHAPES[name].generate(), f"{name}.dat")

    def track_trial_seconds(self, dataset: str, target: str) -> float:
        if dataset in SHAPES:
            entry = {
                "path": str(Path(f"{dataset}.dat").absolute()),
                "format": "fimi",
                "supports": [SHAPES[dataset].support],
            }
        else:
            entry = {"use": dataset, "supports": [{"chess": 0.5, "mushroom": 0.06}[dataset]]}
        spec = {"datasets": [entry], "algorithms": ["hybrid"], "target": target, "scope": "file"}
        return run_spec(spec | {"repeats": 5})["seconds"].item()


class Command:
    """At 0.95 the mining time is negligible, so that benchmark measures the start-up."""

    params = (["0.95", "0.4"],)
    param_names = ("support",)
    timeout = TIMEOUT_SECONDS

    def setup(self, support: str) -> None:
        self.time_mine_to_file(support)

    def time_mine_to_file(self, support: str) -> None:
        arguments = ["mine", "chess", "--support", support, "-o", "itemsets.txt"]
        subprocess.run([sys.executable, "-m", "fimbench", *arguments], check=True)
