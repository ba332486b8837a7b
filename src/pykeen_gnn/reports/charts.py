"""Line charts as inline SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence

lazy import matplotlib
lazy from matplotlib.figure import Figure

from ..labels import escape_text

#: Okabe and Ito's colours, which colour-blind readers can distinguish. Further series repeat them with dashes.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LINE_STYLES = ("-", "--", ":")
#: Text stays text, and a ``$`` in it starts no formula.
_SETTINGS = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False, "svg.hashsalt": "pykeen-gnn"}

type Line = Sequence[Sequence[float]]


def draw_line_chart(
    series: Mapping[str, Sequence[Line]], x_label: str, y_label: str, tick_labels: Sequence[str] = ()
) -> str:
    """Return an ``svg`` element with a legend, whose vertical axis begins at 0.

    :param series: by name, lines of (x, y) points that share a colour
    :param x_label: the horizontal axis's title
    :param y_label: the vertical axis's title
    :param tick_labels: if given, the labels of x = 0, 1, 2 and so on
    """
    output = io.StringIO()
    # The browser draws the text, so a glyph that matplotlib's font lacks is no problem.
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(10, 4), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        handles = []
        for index, lines in enumerate(series.values()):
            style_index, colour_index = divmod(index, len(_COLOURS))
            style = _LINE_STYLES[style_index % len(_LINE_STYLES)]
            for line in lines:
                (handle,) = axes.plot(*zip(*line, strict=True), f".{style}", color=_COLOURS[colour_index], alpha=0.8)
            handles.append(handle)
        if tick_labels:
            axes.set_xticks(range(len(tick_labels)), tick_labels)
        axes.set_ylim(bottom=0)
        axes.grid(axis="y", color="#ddd")
        figure.legend(
            handles, [escape_text(name) for name in series], loc="outside lower center", ncols=3, frameon=False
        )
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = output.getvalue()
    return svg[svg.index("<svg") :]
