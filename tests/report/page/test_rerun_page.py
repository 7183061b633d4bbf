"""The page of a reproduction."""

from fimbench.analysis.rerun import Reproduction, judge_rerun, list_claims
from fimbench.report.page.rerun_page import write_rerun_page


def test_a_data_set_that_the_style_hides_is_judged_and_listed(factory, tmp_path):
    cases = [factory.build_case(dataset=name) for name in ("shop", "clicks")]
    costs, spec = {"new": 0.1, "old": 1.0}, {"report": {"datasets": ["shop"]}}
    original = factory.open(factory.build_run(costs, cases, spec=spec))
    stored = factory.build_run(costs, cases, seed=1, spec=spec)
    factory.edit_trials(stored, {"dataset": "clicks", "algorithm": "new"}, {"digest": "other"})
    claims = list_claims(original.results, range(2), costs, factor=2)
    rerun = judge_rerun("study", original, factory.open(stored), claims)
    write_rerun_page(Reproduction(tmp_path, 2, False, [], [rerun]))
    page = (tmp_path / "report.html").read_text("utf-8")
    first_answer_row = page.partition('id="table-answers"')[2].split("</tr>")[1]
    assert "Not reproduced" in page
    assert ">clicks<" in first_answer_row and ">no<" in first_answer_row
