"""What makes a pack valid. Errors are certainly broken; warnings are probably not meant."""

from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.calendar import check_calendar
from questledger.domain.content.validation.factions import check_factions
from questledger.domain.content.validation.findings import Finding, Inspection
from questledger.domain.content.validation.forecast import check_expectations
from questledger.domain.content.validation.prerequisites import check_prerequisites
from questledger.domain.content.validation.rewards import check_rewards
from questledger.domain.content.validation.sources import check_sources
from questledger.domain.content.validation.templates import check_boards, check_templates


def check_pack(pack: Pack) -> list[Finding]:
    """Every error and warning in a pack."""
    inspection = Inspection(pack)
    check_calendar(inspection)
    check_factions(inspection)
    check_boards(inspection)
    check_templates(inspection)
    check_rewards(inspection)
    check_prerequisites(inspection)
    check_sources(inspection)
    check_expectations(inspection)
    return inspection.findings
