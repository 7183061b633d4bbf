"""Runs in a fork server: do one trial, and list the imports that resolve inside its timers."""

import sys
from pathlib import Path
from types import LazyImportType

from fimbench.runner.trials.miner_setup import receive_data, set_up_miner
from fimbench.runner.trials.server_pool import BLANK_TRIAL
from fimbench.runner.trials.worker import TrialRequest, run_trial


def list_lazy_names():
    return {
        f"{module_name}.{name}"
        for module_name, module in list(sys.modules.items())
        for name, value in list(getattr(module, "__dict__", {}).items())
        if type(value) is LazyImportType
    }


def import_harness(meter):
    """Unpickling this function imports the harness, and no miner."""


def list_timed_imports(meter, config, db, case):
    imports, measure_step = set(), meter.measure_step

    def measure_and_detect(*arguments):
        modules, lazy_names = set(sys.modules), list_lazy_names()
        result = measure_step(*arguments)
        imports.update(sys.modules.keys() - modules, lazy_names - list_lazy_names())
        return result

    meter.measure_step = measure_and_detect
    receive_data(meter, db, case.steps[0].start, case.steps[0].stop)
    assert not set_up_miner(meter, config, Path.cwd(), case).skip_reason
    trial, _ = run_trial(meter, TrialRequest(config, case, ["page_faults"]), BLANK_TRIAL)
    assert trial.steps[-1].patterns > 0
    return sorted(imports)
