"""What a forecast of the pack must show."""

from typing import Annotated

from msgspec import Meta

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.pack.described import Described
from questledger.domain.content.profile import MAX_DAYS, Share
from questledger.domain.content.values import MAX_FORMULA_CHARS, Content, ContentId, Positive, Standing

# The fields of `Milestones` that hold amounts, and the section that defines their ids.
MILESTONE_SECTIONS = {
    **{kind.field: kind.section for kind in BALANCE_KINDS},
    "standing": "factions",
    "completed": "templates",
}
# An outcome expression.
Formula = Annotated[str, Meta(max_length=MAX_FORMULA_CHARS)]


class Milestones(Content, frozen=True):
    """Reached by a player who has had at least each of these at some time."""

    items: dict[ContentId, Positive] = {}
    skill_xp: dict[ContentId, Positive] = {}
    standing: dict[ContentId, Standing] = {}
    rank: dict[ContentId, ContentId] = {}
    completed: tuple[ContentId, ...] | dict[ContentId, Positive] = ()


class Expectation(Described, frozen=True):
    """What a forecast must show by a day: the percent of players who `reach` or fit `where`, or a `mean`."""

    by_day: Annotated[int, Meta(ge=1, le=MAX_DAYS)]
    reach: Milestones | None = None
    where: Formula | None = None
    mean: Formula | None = None
    given: Formula | None = None
    at_least_percent: Share | None = None
    at_most_percent: Share | None = None
    at_least: float | None = None
    at_most: float | None = None
