"""What makes a pack valid. Errors are certainly broken; warnings are probably not meant."""

from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.calendar import check_calendar
from questledger.domain.content.validation.completion_counters import check_completion_counters
from questledger.domain.content.validation.counters import check_counters, check_experiments
from questledger.domain.content.validation.delayed_payouts import check_held_completions, check_timed_gates
from questledger.domain.content.validation.factions import check_factions
from questledger.domain.content.validation.findings import Finding
from questledger.domain.content.validation.forecast import check_expectations
from questledger.domain.content.validation.formerly import check_based_on, check_formerly
from questledger.domain.content.validation.goals import check_goals
from questledger.domain.content.validation.names import check_names
from questledger.domain.content.validation.prerequisites import check_prerequisites
from questledger.domain.content.validation.repeats import check_feedback, check_repeats
from questledger.domain.content.validation.reset_claims import check_reset_claims
from questledger.domain.content.validation.rewards import check_rewards
from questledger.domain.content.validation.sources import check_sources
from questledger.domain.content.validation.templates import check_boards, check_templates
from questledger.domain.content.validation.translations import check_text_limits, check_translations
from questledger.domain.content.validation.unused import check_unused
from questledger.domain.content.validation.validator import Validator


def check_pack(pack: Pack) -> list[Finding]:
    """Every error and warning in a pack."""
    validator = Validator(pack)
    check_based_on(validator)
    check_formerly(validator)
    check_calendar(validator)
    check_factions(validator)
    check_counters(validator)
    check_experiments(validator)
    check_goals(validator)
    check_boards(validator)
    check_templates(validator)
    check_repeats(validator)
    check_rewards(validator)
    check_prerequisites(validator)
    check_expectations(validator)
    check_text_limits(validator)
    if not any(finding.is_error for finding in validator.findings):
        # These follow references that the checks above have found to be sound.
        check_sources(validator)
        check_reset_claims(validator)
        check_held_completions(validator)
        check_timed_gates(validator)
        check_completion_counters(validator)
        check_names(validator)
        check_feedback(validator)
        check_unused(validator)
        check_translations(validator)
    return validator.findings
