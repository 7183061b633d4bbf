from dataclasses import fields

from fimbench.model.query import MiningTask, Query, Question


def test_query_keeps_its_documented_positional_order():
    positional_names = [field.name for field in fields(Query) if not field.kw_only]
    assert positional_names == ["min_count", "target", "output", "max_length", "threads"]


def test_a_task_and_a_question_convert_to_the_same_query():
    question = Question("50%", target="closed", max_length=3, threads=2)
    expected = Query(5, "closed", "count", 3, 2)
    assert MiningTask("closed", "count", 3).to_query(5, threads=2) == expected
    assert question.to_query(10, "count") == expected


def test_qualifiers_name_only_differences_from_the_default_task():
    assert MiningTask().format_qualifiers() == []
    qualifiers = MiningTask("closed", "count", 3).format_qualifiers(include_output=True)
    assert qualifiers == ["closed", "count", "length 3 at most"]
