"""Checks of expectations and profiles."""

from math import ceil

from questledger.domain.content.assets import ASSET_SECTIONS, assets_in
from questledger.domain.content.expressions import parse
from questledger.domain.content.formulas import span_of
from questledger.domain.content.measures import DEFAULT_KINDS, day_scope, measures_of
from questledger.domain.content.pack import MILESTONE_SECTIONS, Expectation, Milestones
from questledger.domain.content.profile import YEARS, Bundle, Habits, Profile
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import WarningKind, safe_text
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import MAX_STANDING, FieldPath, Range, as_tuple
from questledger.domain.refusals import Refused

MAX_EXPECTATIONS = 100
# What publishing a pack may ask of a server.
MAX_EXPECTED_WORLDS = 2000
MAX_EXPECTED_WORLD_DAYS = 150_000


def check_expectations(validator: Validator) -> None:
    """Each expectation asks one answerable question, and together they ask a bounded amount of work."""
    pack = validator.pack
    if pack.profile:
        check_profile(validator, ("profile",), pack.profile)
    if len(pack.expectations) > MAX_EXPECTATIONS:
        validator.error(("expectations",), f"a pack has at most {MAX_EXPECTATIONS} expectations")
    elif pack.expectations:
        outcomes = Suggester(measures_of(pack, (pack.profile and pack.profile.players) or DEFAULT_KINDS))
        for id_, expectation in pack.expectations.items():
            _check_expectation(validator, ("expectations", id_), expectation, outcomes)
        worlds = (pack.profile and pack.profile.worlds) or 0
        days = max(each.by_day for each in pack.expectations.values())
        if worlds > MAX_EXPECTED_WORLDS or worlds * days > MAX_EXPECTED_WORLD_DAYS:
            limits = f"{MAX_EXPECTED_WORLDS:,} worlds and {MAX_EXPECTED_WORLD_DAYS:,} worlds times days"
            validator.error(("profile", "worlds"), f"expectations are tested on at most {limits}")


def check_profile(validator: Validator, at: FieldPath, profile: Profile) -> None:
    """A profile names only what the pack has, and its amounts can be played."""
    if profile.start and profile.start.year not in YEARS:
        validator.error((*at, "start"), f"must be in the years {YEARS[0]} to {YEARS[-1]}")
    if profile.joining and not any(profile.joining):
        validator.error((*at, "joining"), "needs a day on which someone joins")
    for id_ in profile.players_per_goal:
        validator.refer((*at, "players_per_goal", id_), "goals", id_)
    _check_habits(validator, at, profile)
    for id_, kind in profile.players.items():
        place = (*at, "players", id_)
        _check_habits(validator, place, kind)
        _check_amount(validator, (*place, "session_minutes"), kind.session_minutes, 1)
        if span_of(kind.session_minutes).max * ceil(kind.sessions_per_day) > 1440:
            validator.error((*place, "session_minutes"), "a day's sessions do not fit in 24 hours")
        _check_bundle(validator, (*place, "values"), kind.values)
        for position, template_id in enumerate(kind.avoid):
            validator.refer((*place, "avoid", position), "templates", template_id)


def _check_habits(validator: Validator, at: FieldPath, habits: Habits) -> None:
    for id_, rate in habits.events.items():
        _check_amount(validator, (*at, "events", id_, "amount"), rate.amount, 1)
        _check_amount(validator, (*at, "events", id_, "best"), rate.best or 1, 1)
    for id_, fact in habits.facts.items():
        if fact == ():
            validator.error((*at, "facts", id_), "needs 1 or more values")
    for id_, spending in habits.spending.items():
        validator.held((*at, "spending", id_), id_, "spent")
        for position, rule in enumerate(as_tuple(spending)):
            place = (id_, position) if isinstance(spending, tuple) else (id_,)
            _check_amount(validator, (*at, "spending", *place, "amount"), rule.amount, 0)
    _check_bundle(validator, (*at, "income"), habits.income)
    _check_bundle(validator, (*at, "starts_with"), habits.starts_with)
    for id_ in habits.starts_with.items if habits.starts_with else ():
        if id_ in validator.pack.items:
            validator.held((*at, "starts_with", "items", id_), id_, "held at the start")
    for id_ in habits.templates:
        validator.refer((*at, "templates", id_), "templates", id_)


def _check_amount(validator: Validator, at: FieldPath, amount: int | Range, least: int) -> None:
    if validator.ordered(at, span := span_of(amount)) and span.min < least:
        validator.error(at, f"must be at least {least}, not {span.min}")


def _check_bundle(validator: Validator, at: FieldPath, bundle: Bundle | None) -> None:
    if bundle:
        for kind, id_, _ in assets_in(bundle):
            validator.refer((*at, kind.field, id_), kind.section, id_)
        for id_, amount in bundle.reputation.items():
            if not 0 < abs(amount) <= MAX_STANDING:
                validator.error((*at, "reputation", id_), f"must lie within ±{MAX_STANDING:,}, and not be 0")


def _check_expectation(validator: Validator, at: FieldPath, expectation: Expectation, outcomes: Suggester) -> None:
    if sum(each is not None for each in (expectation.reach, expectation.where, expectation.mean)) != 1:
        validator.error(at, "needs exactly one of `reach`, `where` and `mean`")
        return
    shares = (expectation.at_least_percent, expectation.at_most_percent)
    means = (expectation.at_least, expectation.at_most)
    (low, high), others, suffix = (shares, means, "_percent") if expectation.mean is None else (means, shares, "")
    if (low, high) == (None, None) or others != (None, None):
        validator.error(at, f"takes its limits as `at_least{suffix}`, `at_most{suffix}` or both")
    elif low is not None and high is not None and low > high:
        validator.error(at, f"`at_least{suffix}` is above `at_most{suffix}`")
    if expectation.reach is not None:
        _check_milestones(validator, (*at, "reach"), expectation.reach)
    for field in ("where", "mean", "given"):
        if (text := getattr(expectation, field)) is not None:
            _check_expression(validator, (*at, field), text, expectation.by_day, outcomes)


def _check_milestones(validator: Validator, at: FieldPath, reach: Milestones) -> None:
    if not 0 < sum(len(getattr(reach, field)) for field in (*MILESTONE_SECTIONS, "rank")) <= 32:
        validator.error(at, "needs 1 to 32 milestones")
    for field, section in MILESTONE_SECTIONS.items():
        for id_ in getattr(reach, field):
            validator.refer((*at, field, id_), section, id_)
    for id_, rank_id in reach.rank.items():
        if validator.refer(place := (*at, "rank", id_), "factions", id_):
            validator.refer_within(place, ("factions", id_, "ranks"), validator.pack.factions[id_].ranks, rank_id)


def _check_expression(validator: Validator, at: FieldPath, text: str, by_day: int, outcomes: Suggester) -> None:
    try:
        nodes = parse(text).nodes
    except Refused as refused:
        validator.error(at, refused.refusal.detail)
        return
    scopes = {None, *map(day_scope, range(1, by_day + 1))}
    sections = [(section,) for section in (*ASSET_SECTIONS, "templates", "profile")]
    for scope_id, outcome_id in dict.fromkeys(node.value for node in nodes if node.operation == "outcome"):
        if scope_id not in scopes:
            validator.error(at, f"unknown scope '{safe_text(scope_id)}'; the scopes are day_1 to {day_scope(by_day)}")
        if outcome_id not in outcomes.names:
            validator.error(at, f"unknown outcome '{safe_text(outcome_id)}'{outcomes.hint(outcome_id)}", *sections)
        elif at[-1] != "given" and outcome_id.startswith("days_to_"):
            cause = (
                f"'{outcome_id}' is missing for players who never reach the rank, and an answer without them is "
                "too early; its `restricted_days_to_` outcome counts them as later than the last day"
            )
            validator.warn(at, cause, kind=WarningKind.CENSORED_TIME)
