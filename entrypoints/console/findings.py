"""A forecast's text for the console: names for ids, and players for worlds."""

import re

from msgspec.structs import replace

from questledger.adapters.forecasts.tables import Table
from questledger.adapters.text.phrases import name
from questledger.domain.content.pack import Pack
from questledger.entrypoints.console.formatting import plain, rank_name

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
    "facts": ("It needs another value of the fact {}", None),
}


def of_players(text: str) -> str:
    """In a forecast, each world is one player."""
    return re.sub(r"\bworld(?=s?\b)", "player", text)


def readable(table: Table, pack: Pack) -> Table:
    """A table of a forecast whose templates, factions, ranks and unmet conditions are in words."""

    def cell(row: dict[str, str], column: str) -> str:
        match column:
            case "Template":
                return name(pack.templates, row[column])
            case "Faction":
                return name(pack.factions, row[column])
            case "Rank" if "Faction" in row:
                return rank_name(pack, row["Faction"], row[column])
            case "Why" if row[column].startswith("unmet: "):
                kind, _, id_ = row[column].removeprefix("unmet: ").partition(" ")
                wording, section = _UNMET.get(kind, (f"It was held back by its {plain(kind)}", None))
                return wording.format(name(getattr(pack, section), id_) if section else id_)
        return row[column]

    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    return replace(table, rows=[[cell(row, column) for column in table.header] for row in rows])
