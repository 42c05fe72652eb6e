"""The terms of earlier pack versions, which contracts issued under them still refer to."""

from collections.abc import Collection

from msgspec.structs import replace

from questledger.domain.content.pack import Pack, board_id_of, boards_of
from questledger.domain.content.rulebook import EarlierVersion, Rulebook, TermsByVersion

# Over all versions. A template that is the same as in the pack in force costs only a reference.
MAX_TEMPLATES = 500_000


def add_terms(known: TermsByVersion, version: int, pack: Pack, current: Rulebook, needed: Collection[int]) -> None:
    """Add a version's terms, sharing what equals the current pack's. Past the limit, drop versions not `needed`."""
    tables = {
        id_: current.pack.reward_tables[id_] if current.pack.reward_tables.get(id_) == table else table
        for id_, table in pack.reward_tables.items()
    }
    terms = {
        id_: same.terms if (same := current.templates.get(id_)) and same.terms == compiled.terms else compiled.terms
        for id_, compiled in Rulebook(replace(pack, reward_tables=tables), version).templates.items()
    }
    automatic = {
        id_: replace(each, excludes=terms[id_].excludes)
        for id_, each in pack.templates.items()
        if (board := boards_of(pack)[board_id_of(pack, each)]).auto_issue or board.on_reset == "claim"
    }
    known[version] = EarlierVersion(terms, replace(pack, reward_tables=tables, templates=automatic))
    for oldest in [each for each in known if each not in needed]:
        if sum(len(each.terms) for each in known.values()) <= MAX_TEMPLATES:
            break
        del known[oldest]
