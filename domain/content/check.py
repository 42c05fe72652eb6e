"""What makes a pack valid. Errors are certainly broken; warnings are probably not meant."""

from questledger.domain.content.check_calendar import check_calendar
from questledger.domain.content.check_factions import check_factions
from questledger.domain.content.check_forecast import check_expectations
from questledger.domain.content.check_prerequisites import check_prerequisites
from questledger.domain.content.check_rewards import check_rewards
from questledger.domain.content.check_sources import check_sources
from questledger.domain.content.check_templates import check_boards, check_templates
from questledger.domain.content.findings import Finding, Inspection
from questledger.domain.content.pack import Pack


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
