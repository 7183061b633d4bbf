"""Reading the survey's data sets from files."""

import numpy as np
import pandas as pd

import fimbench
from benchmarks.experiments import SURVEY_DATASETS, TIMEOUT_SECONDS, load_survey_dataset, write_fimi

OPTIONS = {"fimi": {}, "long": {"format": "long", "basket": "order", "item": "product"}}


class Loading:
    params = (list(SURVEY_DATASETS), list(OPTIONS))
    param_names = ("dataset", "format")
    timeout = TIMEOUT_SECONDS

    def setup_cache(self) -> None:
        for dataset in SURVEY_DATASETS:
            db = load_survey_dataset(dataset)
            write_fimi(db, f"{dataset}.fimi")
            orders = np.repeat(np.arange(len(db)), np.diff(db.offsets))
            table = pd.DataFrame({"order": orders, "product": db.labels[db.items]})
            table.to_csv(f"{dataset}.long", index=False)

    def setup(self, dataset: str, file_format: str) -> None:
        self.time_load(dataset, file_format)

    def time_load(self, dataset: str, file_format: str) -> None:
        fimbench.load(f"{dataset}.{file_format}", **OPTIONS[file_format])
