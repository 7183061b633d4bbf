from dataclasses import replace

from fimbench.model.stops import Stop, StopReason
from fimbench.report.context import ReportContext
from fimbench.report.narrative.methods import describe_methods
from fimbench.report.narrative.problems import list_problems
from fimbench.report.narrative.summary import build_summary
from fimbench.storage.records import BuildMetadata

COSTS = {"a": 0.01, "b": 0.02, "c": 0.04}


def render_summary(context):
    return " ".join(statement.text for statement in build_summary(context))


def test_methods_state_the_commit_the_commands_and_the_compiler(factory):
    stored = factory.build_run(COSTS)
    build = BuildMetadata("digest", "0123456789ab" + "c" * 28, ["cmake .", "make"], ["g++ 14.2"])
    stored.manifest.algorithms["a"] = replace(stored.manifest.algorithms["a"], build=build)
    assert (
        "We built a from commit 0123456789ab with “cmake .” and then “make”, using g++ 14.2."
        in describe_methods(ReportContext(factory.open(stored)))
    )


def test_a_compressed_result_and_a_converted_input_are_stated(factory):
    stored = factory.build_run(COSTS)
    forms = {"a": ("text file", "compressed file"), "b": ("converted file", "text file")}
    for name, (input_form, output_form) in forms.items():
        where = {"algorithm": name}
        factory.edit_trials(stored, where, input_form=input_form, output_form=output_form)
    context = ReportContext(factory.open(stored))
    for text in (render_summary(context), " ".join(describe_methods(context))):
        assert "a wrote a compressed result, and so wrote less" in text
        assert "The input of b was converted" in text


def test_a_failed_build_shows_its_log_once(factory):
    stored = factory.build_run(COSTS)
    detail, stop = "its build failed: status 2.\nmain.c:3: error", Stop(StopReason.BUILD_FAILED)
    factory.edit_trials(stored, {"algorithm": "c"}, status="skipped", detail=detail, stop=stop)
    context = ReportContext(factory.open(stored))
    assert list_problems(context) == [("c could not be built.", detail)]
    assert "c was skipped: its build failed: status 2." in render_summary(context)
    assert "main.c" not in render_summary(context)
