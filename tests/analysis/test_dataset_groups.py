from dataclasses import replace

from fimbench.report.context import ReportContext


def test_settings_of_the_generator_and_copies_count_as_one_dataset(factory):
    names = ["shop", "copy", "clicks", "T10I4D100K", "T5I2D1K", "sweep[items=9]", "named", "alias"]
    stored = factory.build_run(
        {"a": 0.01, "b": 0.02}, [factory.build_case(dataset=name) for name in names], repeats=1
    )
    datasets = stored.manifest.datasets
    datasets["copy"] = replace(datasets["shop"], checksum="shuffled")
    datasets["sweep[items=9]"].swept["items"] = 9
    stored.manifest.batches[0].spec["datasets"] = [
        "shop",
        {"name": "named", "generate": {"rows": 100}},
        {"name": "alias", "use": "T40I10D100K"},
    ]
    [ranking] = ReportContext(factory.open(stored)).analysis.cross_dataset_rankings.values()
    assert ranking.dataset_count == 3 and ranking.has_merged_datasets and not ranking.is_tested
