"""Render the text of a report from the Jinja macros in templates/.

Whitespace in a text template is only layout. Any run of it renders as one space, and none renders
at either end of a macro or before a punctuation mark that follows a tag. Whitespace inside a value
is preserved. Nothing is escaped here, because the same text goes into HTML, Markdown and LaTeX.

The filters are the `format_*` functions of formatting.py, and those registered below.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.runtime import Context

from fimbench.report import formatting
from fimbench.report.labels import format_setting
from fimbench.report.template_cache import TemplateCache

# Unicode noncharacters, which are reserved for internal use.
_SPACE, _NO_SPACE = "\ufdd0", "\ufdd1"


class _WhitespaceMarker(Extension):
    """Marks the whitespace of a template, so that it differs from that of a value."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                text = re.sub(r"^\s*(?=[,.:;)])", _NO_SPACE, token.value)
                token = token._replace(value=re.sub(r"\s+", _SPACE, text, flags=re.ASCII))
            yield token


def _strip_spaces(value: object) -> object:
    return value.strip(_SPACE) if isinstance(value, str) else value


def _resolve_spaces(text: str) -> str:
    return re.sub(f"{_SPACE}+", " ", re.sub(f"{_SPACE}*{_NO_SPACE}", "", text).strip(_SPACE))


@pass_context
def _format_label(variables: Context, algorithm: str) -> str:
    return str(variables["report"].labels.format_algorithm(algorithm))


@pass_context
def _format_labels(variables: Context, algorithms: Iterable[str], *options: Any) -> str:
    return formatting.format_list((_format_label(variables, a) for a in algorithms), *options)


def _apply_macro(rows: Iterable[Iterable[object]], macro: Callable[..., str]) -> list[str]:
    """Call `macro` with each row as its arguments."""
    return [_resolve_spaces(macro(*row)) for row in rows]


_ENVIRONMENT = Environment(
    loader=PackageLoader("fimbench.report"),
    extensions=[_WhitespaceMarker],
    finalize=_strip_spaces,
    undefined=StrictUndefined,
    auto_reload=False,
    bytecode_cache=TemplateCache(__name__),
)
_ENVIRONMENT.filters.update(
    {name: function for name, function in vars(formatting).items() if name.startswith("format_")},
    format_setting=format_setting,
    label=_format_label,
    labels=_format_labels,
    apply=_apply_macro,
)


def render_macro(template: str, macro: str, report: object = None, /, **facts: Any) -> str:
    """Call `macro(**facts)` of templates/`template`.j2, with the report's context as `report`."""
    module = _ENVIRONMENT.get_template(f"{template}.j2").make_module({"report": report})
    return _resolve_spaces(getattr(module, macro)(**facts))
