"""The configuration of a forecast (a study): everything that decides its result."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import measures_of
from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import DEFAULT_WORLDS, MAX_DAYS, MAX_WORLDS, YEARS, Profile
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import Player
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.goals import SAMPLED_WORLDS
from questledger.domain.simulation.mass_grants import CapturedGrant

FORECAST_TOO_LARGE = RefusalCode("forecast_too_large", RefusalKind.TOO_LARGE)

DEFAULT_DAYS = 28
DEFAULT_SEED = 1
MAX_VALUES = 2**28


class LivePlayer(Struct, frozen=True):
    """A real player for a world to start from, `days` after they joined. `kinds` has the chance of each kind of player.

    `stayed` has, for each kind, the chance that a player of it who was last seen when this one was has not quit.
    `spending` has, for each item, the balance and the amount spent in each recent session. `paid` has the shared
    goals that can no longer pay the player, each with the period.
    """

    player: Player
    days: int
    minutes: int
    kinds: tuple[float, ...]
    stayed: tuple[float, ...]
    spending: dict[ContentId, list[tuple[int, int]]] = {}
    paid: frozenset[tuple[ContentId, str]] = frozenset()


class ForecastConfig(Struct, frozen=True):
    """A pack, and who plays it for how long. `profile` has no gaps; `stated` is the part that was not assumed.

    With `live`, the worlds start from those players in turn, and not from new ones. In a capture, the worlds are
    real players, and nobody plays them. The first `goal_worlds` stand for the other players of shared goals.
    `mass_grants` are those of the capture, or of the one that it is compared with. Calibration `counts_issues`.
    """

    pack: Pack
    profile: Profile
    stated: Profile
    worlds: int
    days: int
    seed: int
    live: tuple[LivePlayer, ...] = ()
    is_capture: bool = False
    goal_worlds: int = SAMPLED_WORLDS
    mass_grants: tuple[CapturedGrant, ...] = ()
    counts_issues: bool = False


def studies_of(
    packs: Sequence[Pack],
    profile: Profile | None = None,
    *,
    worlds: int | None = None,
    days: int | None = None,
    seed: int = DEFAULT_SEED,
    start: datetime | None = None,
) -> list[ForecastConfig]:
    """A study of each pack, all with the same players. Without a profile, they are those of the last pack with one."""
    stated = profile or next((pack.profile for pack in reversed(packs) if pack.profile), Profile())
    if start:
        if start.year not in YEARS:
            raise INVALID_REQUEST(f"A forecast starts in the years {YEARS[0]} to {YEARS[-1]}, not {start.year}.")
        stated = replace(stated, start=start)
    if days is None:
        days = max(DEFAULT_DAYS, _last_expected_day(packs[-1]))
    full = completed_profile(stated, packs)
    if not 1 <= days <= MAX_DAYS:
        raise FORECAST_TOO_LARGE(f"A forecast lasts from 1 to {MAX_DAYS} days, not {days:,}.")
    most = min(MAX_WORLDS, MAX_VALUES // days // max(len(measures_of(pack, full.players)) for pack in packs))
    if worlds is None:
        worlds = stated.worlds or min(DEFAULT_WORLDS, most)
    if not 1 <= worlds <= most:
        raise FORECAST_TOO_LARGE(f"Over {days} days, this pack can be played in 1 to {most:,} worlds, not {worlds:,}.")
    return [ForecastConfig(pack, full, stated, worlds, days, seed) for pack in packs]


def study_of(
    pack: Pack,
    profile: Profile | None = None,
    *,
    worlds: int | None = None,
    days: int | None = None,
    seed: int = DEFAULT_SEED,
) -> ForecastConfig:
    """A study of one pack."""
    return studies_of([pack], profile, worlds=worlds, days=days, seed=seed)[0]


def expected_study(pack: Pack, profile: Profile | None = None) -> ForecastConfig:
    """The study that a pack's expectations are tested on: just long enough for the last of them."""
    return study_of(pack, profile, days=_last_expected_day(pack))


def _last_expected_day(pack: Pack) -> int:
    return max((each.by_day for each in pack.expectations.values()), default=1)
