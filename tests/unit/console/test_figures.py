"""Figures and charts as the console shows them."""

import re

from questledger.adapters.forecasts.charts import fan_chart
from questledger.domain.simulation.report import PercentileSeries
from questledger.entrypoints.console.formatting import chance


def test_a_tiny_chance_is_written_out():
    assert [chance(each) for each in (1e-7, 0.12345, 1, 0)] == ["0.00001%", "12.35%", "100%", "0%"]


def test_charts_that_are_given_one_range_have_one_scale():
    charts = [fan_chart(PercentileSeries(*[[0, end]] * 6), "", None, 90, -40) for end in (90, -40)]
    first, second = [re.findall(r'chart-value"[^>]*>([^<]*)', each) for each in charts]
    assert first == second == ["-50", "0", "50", "100"]
