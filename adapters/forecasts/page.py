"""A report as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from questledger.adapters.forecasts import charts, tables
from questledger.domain.simulation.comparison import Comparison
from questledger.domain.simulation.report import ForecastReport, PercentileSeries

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(result: ForecastReport | Comparison) -> str:
    """The page of a report, or of a comparison with the new pack's report below it."""
    comparison = result if isinstance(result, Comparison) else None
    return _TEMPLATES.get_template("page.html").render(
        report=result.new if isinstance(result, Comparison) else result,
        comparison=comparison,
        old_items={each.item_id: each for each in comparison.old.economies} if comparison else {},
        old_standings=comparison.old.standings if comparison else {},
        tables=tables,
        charts=charts,
    )


def render_tables(
    title: str,
    subtitle: str,
    sections: Iterable[tables.Table],
    series: Sequence[tuple[str, PercentileSeries, PercentileSeries]] = (),
    chart_key: str = "",
) -> str:
    """The page of a report that is tables, under a chart for each caption and pair of `series`."""
    return _TEMPLATES.get_template("tables.html").render(
        title=title, subtitle=subtitle, sections=sections, series=series, chart_key=chart_key, charts=charts
    )
