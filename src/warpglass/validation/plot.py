"""Draws predicted against measured, in panels by quantity."""

import itertools
import math
from typing import Any

from warpglass.report.plots import STYLES, file_content
from warpglass.validation.scoring import Score

_COLUMNS = 4


def drawn(scores: list[Score], path: str) -> bytes:
    from matplotlib.figure import Figure

    quantities = itertools.groupby(scores, lambda score: score.quantity)
    panels = [panel for _, each in quantities for panel in _in_panels(list(each))]
    columns = min(len(panels), _COLUMNS)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3.4 * columns, 3.5 * rows), layout="constrained")
    for number, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), panel)
    return file_content(figure, path)


def _in_panels(scores: list[Score]) -> list[list[Score]]:
    """As few as give each device in a panel a style of its own."""
    size = math.ceil(len(scores) / math.ceil(len(scores) / len(STYLES)))
    return [scores[first : first + size] for first in range(0, len(scores), size)]


def _draw_panel(axes: Any, scores: list[Score]) -> None:
    from matplotlib import ticker

    quantity = scores[0].quantity
    values = [v for score in scores for p in score.points for v in (p.measured, p.predicted)]
    low, high = min(values) / 1.3, max(values) * 1.3
    band = 1 + min(quantity.target.mean_error, quantity.target.worst_error)
    axes.fill_between(
        [low, high], [low * (2 - band), high * (2 - band)], [low * band, high * band], color="0.9"
    )
    axes.plot([low, high], [low, high], color="0.5", linewidth=0.8)
    for score, (colour, marker) in zip(scores, STYLES, strict=False):
        axes.scatter(
            [point.measured for point in score.points],
            [point.predicted for point in score.points],
            s=26 if len(score.points) < 30 else 9,
            color=colour,
            marker=marker,
            alpha=0.75,
            linewidths=0,
            zorder=2,
            label=f"{score.device}: {score.mean_error:.1%}",
        )
    axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.set(xlabel=f"measured, {quantity.unit}", ylabel="predicted")
    axes.set_title(quantity.name, fontsize=10)
    for axis in axes.xaxis, axes.yaxis:
        powers = ticker.LogLocator(subs=(1, 2, 5) if high < 60 * low else (1,))
        axis.set_major_locator(powers if high > 5 * low else ticker.MaxNLocator(3))
        axis.set_major_formatter(ticker.EngFormatter(sep="") if low > 1 else "{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(loc="upper left", fontsize=8, frameon=False, handletextpad=0.1, borderaxespad=0.2)
