"""Checks of counters and experiments, which gates read."""

from questledger.domain.content.validation.triggers import check_listeners, check_mode
from questledger.domain.content.validation.validator import Validator


def check_counters(validator: Validator) -> None:
    """Find counters that cannot count."""
    for counter_id, counter in validator.pack.counters.items():
        at = ("counters", counter_id)
        if (counter.event is None) == (counter.ledger_event is None):
            validator.error(at, "needs exactly one of `event` and `ledger_event`")
        if counter.mode == "streak" and counter.resets is None:
            validator.error((*at, "mode"), "`streak` needs `resets`, which mark its periods", (*at, "resets"))
        check_mode(validator, at, counter)
        check_listeners(validator, at, counter)


def check_experiments(validator: Validator) -> None:
    """Every player must get an arm."""
    for experiment_id, experiment in validator.pack.experiments.items():
        if not any(experiment.arms.values()):
            validator.error(("experiments", experiment_id, "arms"), "needs an arm with a weight above 0")
