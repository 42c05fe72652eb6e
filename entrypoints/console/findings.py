"""A forecast's text for the console: names for ids, and players for worlds."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from questledger.adapters.forecasts.live_tables import Document, groups_document
from questledger.adapters.forecasts.tables import Table, shifts
from questledger.adapters.text.phrases import name
from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.measures import FAMILIES, Measure, measures_of
from questledger.domain.content.pack import Pack
from questledger.domain.simulation.comparison import Comparison
from questledger.domain.simulation.groups import GroupComparison
from questledger.entrypoints.console.formatting import plain, rank_name, subject

# By the kind of an unmet condition, what it means and the section that names its subject.
_UNMET = {
    "not": ("Players met its `not` condition", None),
    "any": ("Players met none of its alternatives", None),
    "available": ("It was not open", None),
    "completed": ("It depends on completing {}", "templates"),
    "excludes": ("Completing {} ruled it out", "templates"),
    "standing": ("It needs another standing with {}", "factions"),
    "rank": ("It needs another rank with {}", "factions"),
    "items": ("It needs another amount of {}", "items"),
    "skill_xp": ("It needs another amount of {} experience", "skills"),
    "counters": ("It needs another count of {}", "counters"),
    "experiment": ("It is for another arm of {}", "experiments"),
    "facts": ("It needs another value of the fact {}", None),
}
# By the family of a measure, its name. The gaps are for its subjects.
_MEASURES = {
    "item": "{} held",
    "earned": "{} earned",
    "spent": "{} spent",
    "peak_item": "Most {} held",
    "best_day": "Most {} gained in a day",
    "skill_xp": "{} experience",
    "peak_skill_xp": "Most {} experience",
    "peak_standing": "Highest standing with {}",
    "lowest_standing": "Lowest standing with {}",
    "days_to": "Days to {1} with {0}",
    "counter": "Count of {}",
    "peak_counter": "Highest count of {}",
    "standing": "Standing with {}",
    "reached": "Reached {1} with {0}",
    "restricted_days_to": "Days to {1} with {0} (restricted mean)",
    "completions": "{} completed",
}
_SECTIONS = {f"{kind.noun}_id": kind.section for kind in ASSET_KINDS} | {
    "template_id": "templates",
    "counter_id": "counters",
}


def of_players(text: str) -> str:
    """In a forecast, each world is one player."""
    return re.sub(r"\bworld(?=s?\b)", "player", text)


def readable_groups(groups: GroupComparison, labels: Sequence[str], pack: Pack) -> Document:
    """Two groups under these labels, with their outcomes in words. One that the pack has dropped keeps its id."""
    document, named = groups_document(replace(groups, names=(labels[0], labels[1]))), _outcome_names(pack)
    return replace(
        document,
        sections=[_with_outcomes(each, named) for each in document.sections],
        charts=[(named(outcome_id), one, other) for outcome_id, one, other in document.charts],
    )


def readable_shifts(comparison: Comparison, pack: Pack) -> list[Table]:
    """The edits between two packs, and then what moved and what only may have, with the outcomes in words."""
    (edits, *outcomes), named = shifts(comparison), _outcome_names(pack)
    return [_with_rows(edits, edits.rows), *(_with_outcomes(each, named) for each in outcomes)]


def _outcome_names(pack: Pack) -> Callable[[str], str]:
    measures = measures_of(pack, ())
    return lambda outcome_id: _measure(pack, measures[outcome_id]) if outcome_id in measures else outcome_id


def _with_outcomes(table: Table, named: Callable[[str], str]) -> Table:
    return _with_rows(table, [[named(row[0]), *row[1:]] for row in table.rows])


def _with_rows(table: Table, rows: Sequence[Sequence[str]]) -> Table:
    """The note loses its advice for the command line."""
    return replace(table, rows=rows, note=table.note.replace(": --json has them all", ""))


def _measure(pack: Pack, measure: Measure) -> str:
    family, *ids = measure
    if family not in _MEASURES:
        return plain(" ".join(measure)).capitalize()
    first = name(getattr(pack, _SECTIONS[FAMILIES[family].slots[0]]), ids[0])
    return _MEASURES[family].format(first, *(rank_name(pack, ids[0], each) for each in ids[1:]))


def readable(table: Table, pack: Pack) -> Table:
    """A table of a forecast or a backtest whose templates, assets, ranks and unmet conditions are in words."""

    def cell(column: str, text: str, row: Sequence[str]) -> str:
        match column:
            case "Template":
                return name(pack.templates, text)
            case "Faction":
                return name(pack.factions, text)
            case "Rank":
                faction_id, _, rank_id = text.rpartition(":")
                rank = rank_name(pack, faction_id or row[0], rank_id)
                return f"{rank} with {name(pack.factions, faction_id)}" if faction_id else rank
            case "Cause" if text.startswith("rank "):
                return f"rank {cell('Rank', text.removeprefix('rank '), row)}"
            case "Cause" if text in pack.templates or " of " in text or " for " in text:
                *words, id_ = text.split(" ")
                return " ".join([*words, name(pack.templates, id_)])
            case "Why" if text == f"unmet: completed {row[0]}":
                return "It was paused"
            case "Why" if text.startswith("unmet: "):
                kind, _, id_ = text.removeprefix("unmet: ").partition(" ")
                wording, section = _UNMET.get(kind, (f"It was held back by its {plain(kind)}", None))
                return wording.format(name(getattr(pack, section), id_) if section else id_)
            case "Asset" | "" if text not in ("gained", "lost", "completed", "refused", "players"):
                id_, _, label = text.partition(" ")
                return next((subject(pack, kind.unit, id_) for kind in ASSET_KINDS if kind.label == label), text)
        return text

    rows = [[cell(column, text, row) for column, text in zip(table.header, row, strict=True)] for row in table.rows]
    return _with_rows(table, rows)
