"""Line charts as inline SVG."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from facenis.core.arrays import Floats

_COLOURS = ["#0b6bcb", "#d9730d", "#1f8a4c", "#a23bb5", "#c0334d", "#555555"]
_LEFT, _TOP, _WIDTH, _HEIGHT = 58, 14, 400, 260

Curves = Sequence[tuple[str, tuple[Floats, Floats]]]


def chart(curves: Curves, *, x_label: str, y_label: str, logarithmic: bool) -> str:
    """y is a share of 1. x is a share too if `logarithmic`, and otherwise a rank."""
    xs, ys = (np.concatenate([points[axis] for _, points in curves]) for axis in (0, 1))
    if logarithmic:
        decades = range(min(math.floor(math.log10(xs.min())), -1), 1)
        x_ticks = {float(decade): f"{100 * 10.0**decade:g}%" for decade in decades}
    else:
        last = max(int(xs.max()), 2)
        x_ticks = {float(r): str(r) for r in sorted({1, *range(5, last - 1, 5), last})}
    # The axis runs from perfect to a round number just past the worst value.
    worst = ys.max() if logarithmic else 1 - ys.min()
    span = next(s for s in (0.02, 0.05, 0.1, 0.2, 0.5, 1) if s >= worst)
    y_ticks = {
        float(y): f"{100 * y:.4g}%"
        for y in np.linspace(0, span, 6) + (not logarithmic) * (1 - span)
    }

    def across(x: float) -> float:
        return _LEFT + _WIDTH * (x - min(x_ticks)) / (max(x_ticks) - min(x_ticks))

    def up(y: float) -> float:
        return _TOP + _HEIGHT * (max(y_ticks) - y) / span

    bottom, parts = _TOP + _HEIGHT, []
    for x, label in x_ticks.items():
        parts.append(f'<path class="grid" d="M{across(x):.1f} {_TOP}V{bottom}"/>')
        parts.append(_text(across(x), bottom + 18, label))
    for y, label in y_ticks.items():
        parts.append(f'<path class="grid" d="M{_LEFT} {up(y):.1f}h{_WIDTH}"/>')
        parts.append(_text(_LEFT - 6, up(y) + 4, label, 'text-anchor="end"'))
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 38, x_label))
    parts.append(
        _text(-_TOP - _HEIGHT / 2, 12, y_label, 'text-anchor="middle" transform="rotate(-90)"')
    )
    for index, (name, (x_values, y_values)) in enumerate(curves):
        colour = _COLOURS[index % len(_COLOURS)]
        pairs = zip(np.log10(x_values) if logarithmic else x_values, y_values, strict=True)
        points = " ".join(dict.fromkeys(f"{across(x):.0f},{up(y):.0f}" for x, y in pairs))
        parts.append(f'<polyline points="{points}" stroke="{colour}"/>')
        parts.append(_text(_LEFT, bottom + 56 + 16 * index, f"━ {name}", f'fill="{colour}"'))
    size = f"0 0 {_LEFT + _WIDTH + 24} {bottom + 50 + 16 * len(curves)}"
    return f'<svg viewBox="{size}" role="img">{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, attributes: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(text)}</text>'
