"""Charts as SVG fragments. They carry classes and no style, so they suit a strict content security policy."""

from collections.abc import Sequence
from html import escape
from math import ceil, floor, log10
from pathlib import Path

from questledger.domain.simulation.estimates import figure
from questledger.domain.simulation.report import PercentileSeries

# Styles the classes below, in light and dark.
CHART_STYLESHEET = Path(__file__).with_name("charts.css")

_WIDTH, _HEIGHT = 360, 210
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 348, 10, 184


class _Plot:
    def __init__(self, days: int, low: float, high: float) -> None:
        low, high = min(low, 0), max(high, 0)
        self.days = days
        self.step = _round_step((high - low) / 4) if high > low else 1
        self.low = floor(low / self.step) * self.step
        self.high = max(ceil(high / self.step) * self.step, self.low + self.step)

    def x(self, day: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * ((day - 1) / (self.days - 1) if self.days > 1 else 0.5)

    def y(self, value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (value - self.low) / (self.high - self.low)

    def points(self, values: Sequence[float]) -> list[str]:
        places = [self.x(day) for day in range(1, self.days + 1)] if self.days > 1 else [_LEFT, _RIGHT]
        return [f"{x:.1f},{self.y(values[min(at, self.days - 1)]):.1f}" for at, x in enumerate(places)]

    def line(self, name: str, values: Sequence[float]) -> str:
        return f'<polyline class="{name}" points="{" ".join(self.points(values))}"/>'

    def band(self, name: str, low: Sequence[float], high: Sequence[float]) -> str:
        return f'<polygon class="{name}" points="{" ".join(self.points(high) + self.points(low)[::-1])}"/>'

    def svg(self, label: str, marks: Sequence[str], tips: Sequence[str], unit: str = "") -> str:
        parts = [f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{escape(label)}">']
        for index in range(round((self.high - self.low) / self.step) + 1):
            y = self.y(value := self.low + index * self.step)
            name = "chart-grid" if value else "chart-axis"
            parts.append(f'<line class="{name}" x1="{_LEFT}" x2="{_RIGHT}" y1="{y:.1f}" y2="{y:.1f}"/>')
            parts.append(f'<text class="chart-value" x="{_LEFT - 6}" y="{y + 4:.1f}">{_short(value)}{unit}</text>')
        every = 1 if self.days <= 7 else 2 if self.days < 14 else 7 * ceil(self.days / 42)
        for day in (1, *range(max(2, every), self.days + 1, every)):
            text = day if day > 1 else "day 1"
            parts.append(f'<text class="chart-day" x="{self.x(day):.1f}" y="{_BOTTOM + 18}">{text}</text>')
        parts += marks
        width = (_RIGHT - _LEFT) / max(1, self.days - 1)
        parts += [
            f'<rect class="chart-tip" x="{self.x(day) - width / 2:.1f}" y="{_TOP}" width="{width:.1f}" '
            f'height="{_BOTTOM - _TOP}"><title>Day {day}: {tip}</title></rect>'
            for day, tip in enumerate(tips, 1)
        ]
        return "".join(parts) + "</svg>"


def fan_chart(
    fan: PercentileSeries, label: str, before: PercentileSeries | None = None, top: float = 0, bottom: float = 0
) -> str:
    """The median by day, in bands that hold 50% and 90% of players. `before` adds another run's median, dashed.

    The scale reaches at least from `bottom` to `top`.
    """
    lines = [*fan.p5, *fan.p95, *(before.p50 if before else ()), top, bottom]
    plot = _Plot(len(fan.p50), min(lines), max(lines))
    marks = [plot.band("chart-outer", fan.p5, fan.p95), plot.band("chart-inner", fan.p25, fan.p75)]
    marks += [plot.line("chart-before", before.p50)] if before else []
    tips = [
        f"median {figure(median)}, 90% from {figure(low)} to {figure(high)}"
        for median, low, high in zip(fan.p50, fan.p5, fan.p95, strict=True)
    ]
    return plot.svg(label, [*marks, plot.line("chart-line", fan.p50)], tips)


def percent_chart(percents: Sequence[float], label: str) -> str:
    """A share of players by day."""
    plot = _Plot(len(percents), 0, max(20, *percents))
    return plot.svg(label, [plot.line("chart-line", percents)], [f"{figure(each)}%" for each in percents], "%")


def _round_step(least: float) -> float:
    magnitude = 10.0 ** floor(log10(least))
    return max(1, next(step * magnitude for step in (1, 2, 5, 10) if step * magnitude >= least))


def _short(value: float) -> str:
    for size, suffix in ((1e15, "e15"), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
