"""A fact holds the values of one statement, and names the macro that puts them into words."""

from typing import Any

from fimbench.report.context import ReportContext
from fimbench.report.templating import render_macro


class Fact:
    def __init__(self, name: str, /, **values: Any) -> None:
        """`name` is TEMPLATE.MACRO, and `values` are that macro's arguments."""
        self.name, self.values = name, values

    def render(self, context: ReportContext | None = None) -> str:
        template, macro = self.name.split(".")
        return render_macro(template, macro, context, **self.values)
