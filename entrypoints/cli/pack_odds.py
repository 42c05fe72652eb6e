"""The `pack odds` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from questledger.entrypoints.cli.terminal import columns, json_option, show

if TYPE_CHECKING:
    from questledger.domain.content.odds import Odds
    from questledger.domain.content.pack import TableEntry


@click.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.argument("table_id", metavar="TABLE")
@json_option
def odds(path: Path, table_id: str, as_json: bool) -> None:
    """Show the odds of a reward table of the pack at PATH, with pity and nested tables."""
    from questledger.adapters.packs import read_pack
    from questledger.domain.content.odds import UNKNOWN_TABLE, odds_of
    from questledger.domain.content.values import content_id

    pack = read_pack(path)
    if (table := pack.reward_tables.get(content_id(table_id))) is None:
        raise UNKNOWN_TABLE(f"The pack has no reward table {table_id!r}.")
    show(odds_of(table, pack), as_json, _lines)


def _lines(listed: "list[Odds]") -> Iterator[str]:
    from questledger.domain.content.odds import flattened

    rows = [["Gives", "Each roll", "With pity", "Mean rolls"]]
    for through, each in flattened(listed):
        chances = ["-" if share is None else f"{100 * share:.4g}%" for share in (each.chance, each.long_run_chance)]
        mean = "-" if each.mean_rolls is None else f"{each.mean_rolls:,.1f}"
        rows.append(["".join(f"{id_}: " for id_ in through) + _gives(each.entry), *chances, mean])
    return columns(rows, right=(1, 2, 3))


def _gives(entry: "TableEntry") -> str:
    from questledger.domain.content.assets import assets_in

    parts = [f"{n if isinstance(n, int) else f'{n.min} to {n.max}'} {id_}" for _, id_, n in assets_in(entry)]
    return ", ".join([*parts, *(f"a roll on {id_}" for id_ in entry.tables)]) or "nothing"
