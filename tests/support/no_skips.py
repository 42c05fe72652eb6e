"""A pytest plugin: in CI a skipped test fails, unless its reason says that it needs Citus."""

import os

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    if report.skipped and os.environ.get("CI") == "true":
        # An expected failure is reported as a skip too.
        reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
        if "Citus" not in reason:
            report.outcome, report.longrepr = "failed", f"No test may be skipped in CI. {reason}"
    return report
