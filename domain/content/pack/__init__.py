"""The pack, field for field as designers write it. Docstrings in this package become the JSON Schema's descriptions."""

from typing import Annotated

from msgspec import Meta

from questledger.domain.content.pack.described import Described
from questledger.domain.content.pack.expectations import MILESTONE_SECTIONS, Expectation, Milestones
from questledger.domain.content.pack.factions import Decay, Faction, Rank, Spillover
from questledger.domain.content.pack.goals import Goal, Tier
from questledger.domain.content.pack.items import Item, Regeneration, Skill
from questledger.domain.content.pack.objectives import LEDGER_PREFIX, Counter, LedgerEvent, Objective, Trigger, Triggers
from questledger.domain.content.pack.rewards import (
    Cost,
    Penalty,
    Pity,
    Prestige,
    Reward,
    RewardAmounts,
    RewardTable,
    TableEntry,
    TemplateReward,
)
from questledger.domain.content.pack.templates import Board, Experiment, Template, Window
from questledger.domain.content.profile import Profile
from questledger.domain.content.values import ContentId, Range

__all__ = [
    "LEDGER_PREFIX", "MILESTONE_SECTIONS", "Board", "Cost", "Counter", "Decay", "Described", "Expectation",
    "Experiment", "Faction", "Goal", "Item", "LedgerEvent", "Milestones", "Objective", "Pack", "Penalty", "Pity",
    "Prestige", "Rank", "Regeneration", "Reward", "RewardAmounts", "RewardTable", "Spillover", "TableEntry", "Template",
    "TemplateReward", "Tier", "Trigger", "Triggers", "Window", "board_id_of", "boards_of", "default_board",
]  # fmt: skip


MAIN_BOARD = ContentId("main")
MAX_GOALS = 200


class Pack(Described, frozen=True):
    """A game's content. With no `boards` there is one, `main`, with one slot.

    `based_on` is the version that this file was made from. It is not part of the content.
    """

    based_on: str | None = None
    timezone: str = "UTC"
    multiplier_percent: Range | None = None
    items: dict[ContentId, Item] = {}
    skills: dict[ContentId, Skill] = {}
    factions: dict[ContentId, Faction] = {}
    boards: dict[ContentId, Board] = {}
    reward_tables: dict[ContentId, RewardTable] = {}
    templates: dict[ContentId, Template] = {}
    expectations: dict[ContentId, Expectation] = {}
    profile: Profile | None = None
    counters: dict[ContentId, Counter] = {}
    experiments: dict[ContentId, Experiment] = {}
    goals: Annotated[dict[ContentId, Goal], Meta(max_length=MAX_GOALS)] = {}


def boards_of(pack: Pack) -> dict[ContentId, Board]:
    """The pack's boards, or the default one."""
    return pack.boards or {MAIN_BOARD: Board()}


def default_board(pack: Pack) -> ContentId:
    """The board of templates and requests that name none: `main`, or else the first."""
    boards = boards_of(pack)
    return MAIN_BOARD if MAIN_BOARD in boards else next(iter(boards))


def board_id_of(pack: Pack, template: Template) -> ContentId:
    """The board that a template is on."""
    return template.board or default_board(pack)
