"""A forecast's text for the console: names for ids, and players for worlds."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from questledger.adapters.forecasts.tables import Table
from questledger.adapters.text.phrases import name
from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.pack import Pack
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
    "facts": ("It needs another value of the fact {}", None),
}


def of_players(text: str) -> str:
    """In a forecast, each world is one player."""
    return re.sub(r"\bworld(?=s?\b)", "player", text)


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
    return replace(table, rows=rows)
