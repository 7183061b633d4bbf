"""Create a stand-alone picture, and write it to a file that the user names."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.text import Text

from fimbench.errors import InputError
from fimbench.report.figures.chart import FORMATS
from fimbench.report.figures.fonts import select_fonts, use_figure_style
from fimbench.system.atomic_write import open_atomic


def get_picture_format(path: str | PathLike[str]) -> str:
    if (file_format := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"A picture's name ends in .png, .svg or .pdf, and {path} does not.")
    return file_format


def create_picture(
    create_figure: Callable[[], Figure], path: str | PathLike[str] | None, dpi: int
) -> Figure:
    """Call `create_figure` under the figure style, and write the result unless `path` is None."""
    with use_figure_style():
        figure = create_figure()
        for text in figure.findobj(Text):
            families, effects = select_fonts(text.get_text())
            text.set(fontfamily=families, path_effects=text.get_path_effects() or effects)
        if path is not None:
            file_format = get_picture_format(path)
            try:
                with open_atomic(Path(path)) as file:
                    figure.savefig(file, format=file_format, dpi=dpi)
            except OSError as error:
                raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return figure
