"""Profile files."""

from collections.abc import Sequence
from functools import partial

import yaml
from msgspec import json

from questledger.adapters.packs import Format
from questledger.domain.content.assets import ASSET_SECTIONS
from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Profile
from questledger.domain.content.validation.findings import Finding
from questledger.domain.content.validation.forecast import check_profile
from questledger.domain.content.validation.names import Vocabulary, check_profile_names
from questledger.domain.content.validation.validator import Validator
from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_PROFILE = RefusalCode("invalid_profile", RefusalKind.INVALID)


def profile_format(packs: Sequence[Pack]) -> Format[Profile]:
    """Reads a profile that may name whatever any of these packs defines."""
    return Format(Profile, INVALID_PROFILE, partial(_check, packs))


def profile_text(profile: Profile) -> str:
    """A profile as YAML, with each innermost part on one line."""
    return yaml.safe_dump(
        json.decode(json.encode(profile)), sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
    )


def _check(packs: Sequence[Pack], profile: Profile) -> list[Finding]:
    sections = {
        section: {id_: each for pack in packs for id_, each in getattr(pack, section).items()}
        for section in (*ASSET_SECTIONS, "templates", "goals")
    }
    validator = Validator(Pack(**sections))  # type: ignore[arg-type]
    check_profile(validator, (), profile)
    check_profile_names(validator, (), profile, Vocabulary(packs))
    return validator.findings
