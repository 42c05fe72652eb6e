"""Profile files."""

from collections.abc import Sequence
from functools import partial

from questledger.adapters.packs import Format
from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Profile
from questledger.domain.content.validation.findings import Finding, Suggester, Validator
from questledger.domain.content.validation.forecast import check_profile
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.simulation.assumptions import completed_profile

INVALID_PROFILE = RefusalCode("invalid_profile", RefusalKind.INVALID)


def profile_format(packs: Sequence[Pack]) -> Format[Profile]:
    """Reads a profile that may name whatever any of these packs defines."""
    return Format(Profile, INVALID_PROFILE, partial(_check, packs))


def _check(packs: Sequence[Pack], profile: Profile) -> list[Finding]:
    sections = {
        section: {id_: each for pack in packs for id_, each in getattr(pack, section).items()}
        for section in (*(kind.section for kind in ASSET_KINDS), "templates")
    }
    validator = Validator(Pack(**sections))  # type: ignore[arg-type]
    check_profile(validator, (), profile)
    # A misspelt name would silently leave the assumed value in place.
    used = completed_profile(Profile(), packs)
    for at, habits in [((), profile), *((("players", id_), kind) for id_, kind in profile.players.items())]:
        events = [id_ for id_, rate in habits.events.items() if not rate.ambient]
        for field, named, known in (("events", events, used.events), ("facts", habits.facts, used.facts)):
            for id_ in named:
                if id_ not in known:
                    validator.warn((*at, field, id_), f"nothing in the pack asks for it{Suggester(known).hint(id_)}")
    return validator.findings
