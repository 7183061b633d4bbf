"""The first rows of a result as HTML, which notebooks display."""

from collections.abc import Iterable, Sequence
from html import escape

from fimbench.data.quoted_values import preview_values

PREVIEW_ROWS = 10
_PREVIEW_LABELS = 20


def format_html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Each cell is a number or a collection of labels. Labels are escaped for HTML and TeX."""
    names = "".join(f"<th>{name}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(_format_cell, row))}</tr>" for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
        f"<table><thead><tr>{names}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _format_cell(value: object) -> str:
    if isinstance(value, list | tuple):
        labels = (f'"{label}"' if "," in str(label) else label for label in value)
        return (
            f'<td style="text-align: left">{escape(preview_values(labels, _PREVIEW_LABELS))}</td>'
        )
    return f"<td>{value:{'.4g' if isinstance(value, float) else ','}}</td>"
