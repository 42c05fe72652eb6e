"""Group comparisons, fitted profiles and solutions as tables of text, for the terminal, the page and the console."""

from msgspec import Struct

from questledger.adapters.forecasts.tables import Table, change_cells, listed
from questledger.adapters.text.simulation import assumptions_in
from questledger.domain.content.validation.findings import escaped, safe_text
from questledger.domain.services.forecasts.live import ProfileFit
from questledger.domain.simulation.estimates import figure
from questledger.domain.simulation.groups import Gap, GroupComparison
from questledger.domain.simulation.report import PercentileSeries
from questledger.domain.simulation.solving import Crossing, Solution


class Document(Struct, frozen=True):
    """A short report. A chart is a caption, a series to draw in bands, and one to draw as a dashed median."""

    title: str
    subtitle: str
    sections: list[Table]
    charts: list[tuple[str, PercentileSeries, PercentileSeries]] = []
    chart_key: str = ""


def groups_document(comparison: GroupComparison) -> Document:
    """Two groups side by side, with the largest gaps first."""
    first, second = (safe_text(name) for name in comparison.names)
    header = ["Outcome", first, second, "Difference", "95% interval", "Medians"]
    clear, unclear = ([_gap(each) for each in comparison.gaps if each.is_clear is wanted] for wanted in (True, False))
    note = "Means per player, ordered by the difference over the spread among players."
    note += f" In a restricted mean, a player who never reaches the rank counts as day {comparison.days + 1}."
    rest = "By chance, one outcome in twenty that does not differ appears to. "
    rest += f"{comparison.identical:,} outcomes have one value for everybody."
    return Document(
        f"{second} against {first}",
        f"{comparison.players[1]:,} players against {comparison.players[0]:,}, over {comparison.days} days.",
        [
            listed("Largest gaps", note if clear else "None, beyond sampling error.", header, "lrrrrr", clear),
            listed("Within sampling error", rest, header, "lrrrrr", unclear),
        ],
        [(outcome_id, other, one) for outcome_id, (one, other) in comparison.series.items()],
        f"Line and bands: the median, middle 50% and middle 90% of {second}. Dashed: the median of {first}.",
    )


def fit_document(fit: ProfileFit) -> Document:
    """What a fit found, and how closely its bots repeat the play that it was fitted to."""
    found = [
        [each.topic, safe_text(each.subject), escaped(each.text)] for each in assumptions_in(fit.profile, fit.profile)
    ]
    checks = [
        [
            each.template_id,
            f"{each.real:,}",
            figure(each.simulated),
            f"{each.simulated / each.real - 1:+.0%}" if each.real else "",
        ]
        for each in sorted(fit.templates, key=lambda each: -abs(each.simulated - each.real))
    ]
    note = "By the real players, and by bots in as many sessions. These days were fitted, so this tests no forecast."
    return Document(
        "Fitted profile",
        f"From {fit.sessions:,} sessions of {fit.players:,} real players, in up to their first {fit.days} days.",
        [
            listed("What was found", "", ["Topic", "Of", "Value"], "lll", found),
            listed("Completions", note, ["Template", "Real", "Bots", "Error"], "lrrr", checks),
        ],
    )


def solution_document(solution: Solution) -> Document:
    """The answer in a sentence, and every value that was played."""
    low, high = map(_number, solution.searched)
    answer = " ".join(map(_crossing, solution.crossings)) or (
        f"It holds at every value tried from {low} to {high}."
        if solution.result == "always"
        else f"No value tried from {low} to {high} meets it."
    )
    rows = [
        [
            _number(each.value) + (" (now)" if each.value == solution.current else ""),
            f"{each.worlds:,}",
            figure(each.found.value),
            ""
            if each.found.low is None or each.found.high is None
            else f"{figure(each.found.low)} to {figure(each.found.high)}",
            "met" if each.is_met else "failed",
        ]
        for each in solution.trials
    ]
    note = f"Each by the same players for {solution.days} days. A value far from the answer needs only some of them."
    note += " More worlds narrow the interval."
    failed = [at for at, each in enumerate(solution.trials) if not each.is_met]
    return Document(
        f"Solving {safe_text(solution.path)} for {solution.expectation_id}",
        f"Expected: {solution.expected}. The value is now {_number(solution.current)}.",
        [
            Table("Values played", note, ["Value", "Worlds", "Found", "95% interval", "Result"], "rrrrl", rows, failed),
            Table("Answer", answer),
        ],
    )


def _gap(gap: Gap) -> list[str]:
    return [*change_cells(gap.outcome_id, *gap.means, gap.change), " and ".join(map(figure, gap.medians))]


def _crossing(crossing: Crossing) -> str:
    low = "below the range" if crossing.low is None else _number(crossing.low)
    high = "above the range" if crossing.high is None else _number(crossing.high)
    return (
        f"The limit of {_number(crossing.limit)} is met at {_number(crossing.value)} and {crossing.holds} "
        f"(95% interval: {low} to {high})."
    )


def _number(value: float) -> str:
    return f"{value:,.15g}"
