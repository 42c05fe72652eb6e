# Generated from the OpenAPI document by `make clients`. Do not edit.
# ruff: noqa: E501, RUF100
"""Replies, and as `…Input` the dicts that requests hold."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from questledger_client.model import Model


class Adjusted(Model):
    """A contract after support changed its progress or terms."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    payouts: list[Payout]
    failed: list[Instance]
    contract: Instance


class Amendment(Model):
    """An active contract as support left it."""

    __slots__ = ()
    contract_instance_id: str
    template_id: str
    pack_version: int
    progress: dict[str, int]


class Amounts(Model):
    """Sums by id."""

    __slots__ = ()
    items: dict[str, int] | None
    skill_xp: dict[str, int] | None
    reputation: dict[str, int] | None
    external_items: dict[str, int] | None


class Answer(Model):
    """The distribution of an expression over `worlds` worlds: those of `total_worlds` where `given` holds."""

    __slots__ = ()
    worlds: int
    total_worlds: int
    probability: float | None
    mean: float
    standard_error: float | None
    minimum: int | float
    maximum: int | float
    quantiles: dict[str, float]
    histogram: list[Bin]
    versions: dict[str, int]
    world_set: str
    catalog_version: int


class ApiKey(Model):
    """All that may be shown of a key. Its name is the actor of whatever it does."""

    __slots__ = ()
    name: str
    role: Literal["admin", "designer", "game_server", "read_only", "support"]
    created_at: datetime
    created_by: str
    revoked_at: datetime | None
    revoked_by: str | None


class Askable(Model):
    """An outcome, with its spelling in an expression. A derived one has the `expression` that defines it."""

    __slots__ = ()
    outcome_id: str
    reference: str
    template: str | None
    description: str = ""
    unit: str = ""
    expression: str | None


class AssetResetView(Model):
    """An item, a skill or a faction that went back to its start."""

    __slots__ = ()
    section: str
    id: str
    reset_at: datetime


class Band(Model):
    """From this standing up, gains count at `percent`."""

    __slots__ = ()
    from_: int
    percent: int
    meta: Any


class Bin(Model):
    """The worlds whose value is from `low` to `high`. Unless `high` is included, it starts the next bin."""

    __slots__ = ()
    low: int | float
    high: int | float
    count: int


class Board(Model):
    """Where contracts are offered. Without `offers`, everything eligible is on offer. With `auto_issue`, what is on
    offer counts as taken. With `client`, a game client may play it with a token. `on_reset: claim` pays what was earned
    and not claimed, and withdraws the rest."""

    __slots__ = ()
    max_active: int = 1
    offers: int | None
    shared: bool = False
    resets: str | list[str] | None
    on_reset: Literal["claim", "expire", "keep", "withdraw"] = "expire"
    grace: str = "P0D"
    rerolls: int = 0
    available: Window | None
    auto_issue: bool = False
    client: bool = False
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class BoardView(Model):
    """Everything needed to draw a board. `next_cursor` is set when it has more templates than one reply lists."""

    __slots__ = ()
    board_id: str
    offers: list[Offer]
    locked: list[Locked]
    active: list[Instance]
    free_slots: int
    resets_at: datetime | None
    rerolls_left: int
    now: datetime
    next_cursor: str | None
    name: str | None
    description: str | None
    meta: Any
    auto_issue: bool = False


class Bounds(Model):
    """Holds for a number from `min` to `max`. Either end may be left open."""

    __slots__ = ()
    min: int | None
    max: int | None


class Bundle(Model):
    """A number for each of some items, skills and factions."""

    __slots__ = ()
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    reputation: dict[str, int] = {}


class Cap(Model):
    """Limits gains from one source: none past the standing `up_to`, and at most `per_day` a day. A day ends at
    midnight, unless `resets` says when."""

    __slots__ = ()
    up_to: int | None
    per_day: int | None
    meta: Any
    resets: str | list[str] | None


class Chapter(Model):
    """One journal entry in words."""

    __slots__ = ()
    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    headline: str
    reason: str | None
    correlation_id: str | None
    lines: list[Line]


class Completed(Model):
    """A completed contract. `failed` has the contracts that it excluded; `payouts`, those whose gate it opened."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    contract: Instance
    outcome: Outcome
    failed: list[Instance] = []
    payouts: list[Payout] = []


class ContextPage(Model):
    """Values from the world `offset` on. True and false are 1 and 0; a missing or infinite value is null."""

    __slots__ = ()
    context: Manifest
    outcome_ids: list[str]
    offset: int
    next_offset: int | None
    values: dict[str, list[float | None]]


class ContractStep(Model):
    """A contract that an entry opened or ended."""

    __slots__ = ()
    contract_instance_id: str
    template_id: str
    status: Literal["abandoned", "active", "completed", "expired", "failed", "voided"]


class Cost(Model):
    """Paid at issue, in full or not at all."""

    __slots__ = ()
    items: dict[str, int | Variable] = {}
    reputation: dict[str, int | Variable] = {}
    meta: Any


class Counter(Model):
    """Counts an `event` or a `ledger_event` outside any contract, in the modes of an objective. It starts again at each
    of its `resets`, except that a `streak` counts the periods in a row that had an event. A late event still counts in
    its own period for `grace` after that has ended: by default an hour, or the longest `grace` of any board."""

    __slots__ = ()
    event: str | None
    ledger_event: Literal["contract_completed", "contract_failed", "item_gained", "item_spent", "rank_reached"] | None
    where: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    mode: Literal["best", "distinct", "streak", "sum"] = "sum"
    of: str | None
    reset_on: str | list[str | Trigger] | Trigger = []
    minus_on: str | list[str | Trigger] | Trigger = []
    resets: str | list[str] | None
    grace: str | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class CounterStep(Model):
    """A counter moved. `cause` is `event`, a ledger event's name, `reset`, `reversal`, `correction` or `import`."""

    __slots__ = ()
    counter_id: str
    amount: int
    resulting_value: int
    cause: str
    counted_at: datetime
    contract_instance_id: str | None


class CreatedWebhook(Model):
    """A webhook and its new signing secret, which is never shown again."""

    __slots__ = ()
    id: str
    url: str
    secret: str


class CurrentPack(Model):
    """One version's content."""

    __slots__ = ()
    version: int
    pack: Pack


class DeadMessage(Model):
    """An entry that used up its attempts. `position` names it among this webhook's messages."""

    __slots__ = ()
    position: int
    message_id: str
    player_id: str | None
    player_key: str
    seq: int
    kind: str
    attempts: int
    error: str
    failed_at: datetime


class Decay(Model):
    """After `every` interval, a standing moves `toward` a number: by an `amount`, or by a `percent` of the distance."""

    __slots__ = ()
    every: str
    percent: float | None
    amount: int | None
    toward: int = 0


class Delivery(Model):
    """External items for the game to add to its own inventory, or if negative, take back. Apply each `id` once."""

    __slots__ = ()
    id: str
    player_id: str
    items: dict[str, int]
    source_kind: str
    source_id: str | None


class Delta(Model):
    """Why a standing moved. `delta_amount` is what bounds, caps and diminishing returns left of the request."""

    __slots__ = ()
    id: str
    player_id: str
    faction_id: str
    requested_amount: int
    delta_amount: int
    resulting_standing: int
    source_kind: str
    source_id: str | None
    recorded_at: datetime
    seq: int
    contract_instance_id: str | None


class Difference(Model):
    """One value that was added, removed or changed. `before` and `after` are plain JSON data."""

    __slots__ = ()
    path: str
    kind: Literal["added", "changed", "removed"]
    before: Any
    after: Any


class Discovery(Model):
    """A scope's outcomes, stored then derived. `complete` is false if there were too many derived ones to try."""

    __slots__ = ()
    context: Manifest
    outcomes: list[Askable]
    complete: bool
    catalog_version: int
    simulation: SimulationCatalog | None


class Effect(Model):
    """One consequence of a new pack, and how many `players` it concerns, if that can be counted. One that is `unsafe`
    would pay again, destroy holdings or remove a check, so the publish must be forced."""

    __slots__ = ()
    kind: str
    path: str
    detail: str
    unsafe: bool
    players: int | None


class Ended(Model):
    """A contract that ended unpaid, and its penalty."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    contract: Instance


class Erased(Model):
    """An erasure. The feed's notice carries the same `player_key` and `seq`."""

    __slots__ = ()
    player_key: str
    seq: int
    replayed: bool


class Estimate(Model):
    """A value, and the interval that sampling error leaves around it, if there are worlds enough for one."""

    __slots__ = ()
    value: float
    low: float | None
    high: float | None


class EventEffect(Model):
    """What an event did to an objective or a whole contract, or why it did nothing there."""

    __slots__ = ()
    contract_instance_id: str
    result: str
    objective_id: str | None
    current: int | None
    target: int | None


class EventRate(Model):
    """How fast a player who pursues an event makes it happen. An `ambient` one also happens by chance. It does so as
    often as when it is pursued, or as many times an hour as `ambient` says."""

    __slots__ = ()
    per_hour: float
    amount: int | Range = 1
    best: int | Range | None
    ambient: bool | float = False
    attributes: dict[str, str | bool | int] = {}
    filters: list[FilteredRate] = []


class EventResult(Model):
    """What an event changed (`advanced`) and did not change (`ignored`). If it changed nothing, `reason` says why.
    `counters` has the new value of each counter that it moved, in the period in which it occurred."""

    __slots__ = ()
    id: str
    counted: bool
    reason: str | None
    advanced: list[EventEffect]
    ignored: list[EventEffect] = []
    type: str | None
    amount: int | None
    detail: str | None
    counters: dict[str, int] = {}
    contributions: list[GoalContribution] = []


class EventsReceipt(Model):
    """The result of each event, in the order sent."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    payouts: list[Payout]
    failed: list[Instance]
    events: list[EventResult]


class Expectation(Model):
    """What a forecast must show by a day: the percent of players who `reach` or fit `where`, or a `mean`."""

    __slots__ = ()
    by_day: int
    reach: Milestones | None
    where: str | None
    mean: str | None
    given: str | None
    at_least_percent: float | None
    at_most_percent: float | None
    at_least: float | None
    at_most: float | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any


class Experiment(Model):
    """Puts each player in one of its `arms`, by weight, for good."""

    __slots__ = ()
    arms: dict[str, int]
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class Faction(Model):
    """A group that players have a standing with. `caps` is keyed by source kind, source id, template id or `*`."""

    __slots__ = ()
    min: int = -100
    max: int = 100
    ranks: dict[str, Rank] = {}
    spillover: dict[str, Spillover] = {}
    caps: dict[str, Cap] = {}
    diminishing: list[Band] = []
    max_reward: int | None
    decays: Decay | None
    resets: str | list[str] | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class FeedPage(Model):
    """Entries, each player's in order. Poll again with `next_cursor`; `has_more` says that more are ready."""

    __slots__ = ()
    items: list[JournalEntry]
    next_cursor: str
    has_more: bool


class FilteredRate(Model):
    """The rate for objectives whose `where` is this one."""

    __slots__ = ()
    where: dict[str, str | bool | int | list[str | bool | int] | Match]
    per_hour: float


class Freezing(Model):
    """Whether the player is frozen after a freeze or an unfreeze."""

    __slots__ = ()
    replayed: bool
    seq: int
    frozen: bool


class Gate(Model):
    """Conditions that must all hold. A plain number or rank means at least that."""

    __slots__ = ()
    completed: list[str] | dict[str, int | Bounds] = []
    standing: dict[str, int | Bounds] = {}
    rank: dict[str, str | RankBounds] = {}
    skill_xp: dict[str, int | Bounds] = {}
    items: dict[str, int | Bounds] = {}
    facts: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    all: list[Gate] = []
    any: list[Gate] = []
    not_: Gate | None
    meta: Any
    counters: dict[str, int | Bounds] = {}
    experiment: dict[str, str | list[str]] = {}


class Goal(Model):
    """A `target` that the amounts of many players' events add up to: everyone's, or each group's by a fact. It runs
    once, or again after each of its `resets`. A win pays each player the last of its `tiers` they meet. A late event
    still counts in its own period for `grace` after that has ended."""

    __slots__ = ()
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []
    event: str | None
    ledger_event: Literal["contract_completed", "contract_failed", "item_gained", "item_spent", "rank_reached"] | None
    where: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    target: int
    available: Window | None
    resets: str | list[str] | None
    group_by: str | None
    tiers: dict[str, Tier] = {}
    grace: str = "PT3600S"


class GoalContribution(Model):
    """What was added to a shared goal, and all that the player has `contributed` to it in this period."""

    __slots__ = ()
    goal_id: str
    amount: int
    contributed: int
    group: str | None
    period: str | None
    event_id: str | None


class GoalView(Model):
    """One period of a goal, for everyone or for one `group`. Totals follow play within a few seconds. Without a group,
    a goal that has `group_by` has no total of its own, and lists its leading `groups`. Once a goal is won, `tiers` has
    the least contribution that got each tier, and `unpaid` counts the players still to be paid."""

    __slots__ = ()
    goal_id: str
    name: str | None
    description: str | None
    meta: Any
    group_by: str | None
    group: str | None
    starts_at: datetime | None
    ends_at: datetime | None
    status: Literal["closing", "lost", "open", "upcoming", "won"]
    total: int
    target: int
    contributors: int
    closed_at: datetime | None
    pack_version: int | None
    leaders: list[Leader] = []
    groups: list[GroupTotal] = []
    tiers: dict[str, int] = {}
    unpaid: int = 0


class GrantReversal(Model):
    """Who reversed a mass grant, when and why."""

    __slots__ = ()
    actor: str
    reason: str
    started_at: datetime


class GrantedItem(Model):
    """An item that an outcome granted."""

    __slots__ = ()
    item_id: str
    quantity: int


class GrantedReputation(Model):
    """Reputation that an outcome granted, after bounds and caps."""

    __slots__ = ()
    faction_id: str
    amount: int


class GrantedSkillXp(Model):
    """Experience that an outcome granted."""

    __slots__ = ()
    skill_id: str
    amount: int


class GrantsView(Model):
    """Amounts by id, and the reward tables that are rolled on top."""

    __slots__ = ()
    items: dict[str, int]
    skill_xp: dict[str, int]
    reputation: dict[str, int]
    tables: list[str] = []


class GroupTotal(Model):
    """One group's progress."""

    __slots__ = ()
    group: str
    status: Literal["closing", "lost", "open", "upcoming", "won"]
    total: int
    contributors: int


class Growth(Model):
    """A whole number that grows with the hours played and the days passed, up to `max`."""

    __slots__ = ()
    start: int = 1
    per_hour: float = 0.0
    per_day: float = 0.0
    max: int | None


class Health(Model):
    """The server is up."""

    __slots__ = ()
    status: str


class Instance(Model):
    """A contract: an offer that a player took."""

    __slots__ = ()
    template_id: str
    reward: GrantsView
    objectives: dict[str, ObjectiveView]
    name: str | None
    description: str | None
    meta: Any
    penalty: GrantsView | None
    auto_complete: bool = False
    time_limit: str | None
    cooldown: str | None
    excludes: list[str] = []
    fail_on: list[Trigger] = []
    requires_to_complete: Gate | None
    allowed_multiplier_percent: Range | None
    cost: GrantsView | None
    choose: dict[str, GrantsView] = {}
    resets: Prestige | None
    parameters: dict[str, int | str] = {}
    objectives_needed: int | None
    cooldown_after: list[str] = []
    contract_instance_id: str
    player_id: str
    board_id: str
    status: Literal["abandoned", "active", "completed", "expired", "failed", "voided"]
    seed_bucket: str
    pack_version: int
    issued_at: datetime
    expires_at: datetime | None
    completed_at: datetime | None
    ended_at: datetime | None
    multiplier_percent: int = 100
    reversed_at: datetime | None
    choice: str | None


class Issued(Model):
    """A new contract. The lists have its cost, and whatever issuing it completed and paid."""

    __slots__ = ()
    replayed: bool
    seq: int
    contract: Instance
    transfers: list[Transfer] = []
    deltas: list[Delta] = []
    rank_rewards: list[RankReward] = []
    deliveries: list[Delivery] = []
    payouts: list[Payout] = []
    failed: list[Instance] = []


class Item(Model):
    """Something players hold. The game's own inventory holds an `external` item, so it has no balance here. A player
    begins with `start` of it, and has that again at each of its `resets`."""

    __slots__ = ()
    external: bool = False
    max_reward: int | None
    start: int = 0
    regenerates: Regeneration | None
    resets: str | list[str] | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class JournalEntry(Model):
    """One accepted command. Over a player's journal, `items`, `skill_xp` and `reputation` sum to what they hold."""

    __slots__ = ()
    player_id: str | None
    player_key: str
    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    pack_version: int
    hash: str
    correlation_id: str | None
    reason: str | None
    idempotency_key: str | None
    items: dict[str, int]
    skill_xp: dict[str, int]
    reputation: dict[str, int]
    deliveries: list[Delivery] = []
    contracts: list[ContractStep] = []
    transfers: list[Transfer] = []
    deltas: list[Delta] = []
    rank_rewards: list[RankReward] = []
    rolls: list[TableRoll] = []
    events: list[EventResult] = []
    boards: dict[str, list[str]] = {}
    amendments: list[Amendment] = []
    reversals: list[Undone] = []
    imported_completions: dict[str, int] = {}
    imported_paid_ranks: dict[str, list[str]] = {}
    revision: int | None
    inputs: dict[str, Any] | None
    renames: list[RenamedId] = []
    counters: list[CounterStep] = []
    ledger_events: list[EventResult] = []
    resets: list[AssetResetView] = []
    arms: dict[str, str] = {}
    contributions: list[GoalContribution] = []
    late_deltas: list[LateDelta] = []


class LateDelta(Model):
    """Reputation that a late reward added to a season that had ended. It moves no present standing."""

    __slots__ = ()
    faction_id: str
    amount: int
    resulting_standing: int
    season_ended_at: datetime
    contract_instance_id: str


class Leader(Model):
    """One of the highest contributors. Ties share a `rank`."""

    __slots__ = ()
    rank: int
    player_id: str
    contributed: int


class Line(Model):
    """`text` is the whole sentence. A number also has its parts: `amount` of the `unit` `subject_id`, for `cause`.
    `change_id` is the id of its transfer or delta, and `contract_instance_id` names the contract behind it."""

    __slots__ = ()
    text: str
    contract_instance_id: str | None
    amount: int | None
    unit: str | None
    subject_id: str | None
    cause: str | None
    change_id: str | None


class Locked(Model):
    """A template that the player cannot take now, and why."""

    __slots__ = ()
    template_id: str
    unmet: list[Unmet]
    name: str | None


class LockedOffer(Model):
    """A template that the player cannot take now, what it would pay, and why it is locked."""

    __slots__ = ()
    template_id: str
    reward: GrantsView
    objectives: dict[str, ObjectiveView]
    name: str | None
    description: str | None
    meta: Any
    penalty: GrantsView | None
    auto_complete: bool = False
    time_limit: str | None
    cooldown: str | None
    excludes: list[str] = []
    fail_on: list[Trigger] = []
    requires_to_complete: Gate | None
    allowed_multiplier_percent: Range | None
    cost: GrantsView | None
    choose: dict[str, GrantsView] = {}
    resets: Prestige | None
    parameters: dict[str, int | str] = {}
    objectives_needed: int | None
    cooldown_after: list[str] = []
    unmet: list[Unmet]


class LoggedBalance(Model):
    """How much the player has of an item or a skill's experience. An external item has no balance here."""

    __slots__ = ()
    balance: int | None
    regenerates: Regeneration | None
    name: str | None
    description: str | None
    meta: Any
    next_tick_at: datetime | None
    resets_at: datetime | None


class LoggedBoard(Model):
    """A board. With `client`, a token may play it. `next_cursor` goes on with the board's own route."""

    __slots__ = ()
    offers: list[Offer]
    locked: list[LockedOffer]
    active: list[Instance]
    free_slots: int
    resets_at: datetime | None
    rerolls_left: int
    client: bool
    auto_issue: bool
    next_cursor: str | None
    name: str | None
    description: str | None
    meta: Any


class LoggedCounter(Model):
    """A counter's value, and when its period ends."""

    __slots__ = ()
    value: int
    resets_at: datetime | None
    name: str | None
    description: str | None
    meta: Any


class LoggedFaction(Model):
    """The player's standing and rank with a faction, and all its ranks from the lowest."""

    __slots__ = ()
    standing: int
    min: int
    max: int
    rank: str | None
    next_rank: str | None
    ranks: dict[str, LoggedRank]
    name: str | None
    description: str | None
    meta: Any
    next_tick_at: datetime | None
    resets_at: datetime | None


class LoggedGoal(Model):
    """A shared goal, for the player's group if it has groups. `tier` is what the player got, once it is won."""

    __slots__ = ()
    status: Literal["closing", "lost", "open", "upcoming", "won"]
    total: int
    target: int
    contributors: int
    ends_at: datetime | None
    contributed: int
    tier: str | None
    tiers: dict[str, LoggedTier]
    name: str | None
    description: str | None
    meta: Any


class LoggedRank(Model):
    """A rank, the standing that it starts at, and its reward as the pack states it."""

    __slots__ = ()
    standing: int
    paid: bool
    reward: Reward | None
    name: str | None
    description: str | None
    meta: Any


class LoggedTier(Model):
    """What a tier of a goal takes, and its reward as the pack states it."""

    __slots__ = ()
    contributed: int
    top_percent: float | None
    reward: Reward
    name: str | None
    description: str | None
    meta: Any


class Manifest(Model):
    """One published version of one scope. A season's `season_id` is its own id."""

    __slots__ = ()
    context_id: str
    scope_id: str
    scope_type: Literal["game", "season"]
    season_id: str
    context_version: int
    world_set: str
    worlds: int
    outcome_count: int
    size_bytes: int
    published_at: datetime


class MassGrantView(Model):
    """A mass grant, and how many of its `players` are at each stage. A dry run of a new one has the status `new`.
    `waiting` counts, by the code of the refusal, the players who are tried again until they can be paid.
    `unknown_players` are the listed ids that are not registered. Only the reply to a request has them."""

    __slots__ = ()
    key: str
    status: Literal["new", "paid", "paying", "reversed", "reversing"]
    items: dict[str, int]
    actor: str
    reason: str
    created_at: datetime
    reversal: GrantReversal | None
    players: int
    pending: int
    waiting: dict[str, int]
    paid: int
    reversed: int
    reversed_in_part: int
    cancelled: int
    unknown_players: list[str] = []


class Match(Model):
    """Passed by a number from `min` to `max`, by the value of a `parameter`, and by what does `not` pass a filter."""

    __slots__ = ()
    min: int | None
    max: int | None
    not_: str | bool | int | list[str | bool | int] | Match | None
    parameter: str | None


class Milestones(Model):
    """Reached by a player who has had at least each of these at some time."""

    __slots__ = ()
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    standing: dict[str, int] = {}
    rank: dict[str, str] = {}
    completed: list[str] | dict[str, int] = []


class NestedOdds(Model):
    """A table that an entry rolls, `rolls` times. Its odds count in rolls of the outermost table. The chances are those
    of each one of these rolls, and `mean_rolls` counts them all."""

    __slots__ = ()
    table_id: str
    rolls: int
    odds: list[Odds]


class NewKey(Model):
    """A key's secret, which is shown this once."""

    __slots__ = ()
    name: str
    role: Literal["admin", "designer", "game_server", "read_only", "support"]
    key: str


class Objective(Model):
    """Done at `count`: of an `event` or a `ledger_event`, of the item `hand_in`, or of a `counter`. `sum` adds the
    events' amounts, `best` keeps the highest, and `distinct` counts the values `of` an attribute."""

    __slots__ = ()
    event: str | None
    where: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    hand_in: str | None
    count: int | Variable = 1
    mode: Literal["best", "distinct", "sum"] = "sum"
    after: str | list[str] = []
    reset_on: str | list[str | Trigger] | Trigger = []
    fail_on: str | list[str | Trigger] | Trigger = []
    ledger_event: Literal["contract_completed", "contract_failed", "item_gained", "item_spent", "rank_reached"] | None
    counter: str | None
    of: str | None
    minus_on: str | list[str | Trigger] | Trigger = []
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class ObjectiveView(Model):
    """One progress bar, and what moves it."""

    __slots__ = ()
    current: int
    target: int
    name: str | None
    description: str | None
    meta: Any
    event: str | None
    where: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    hand_in: str | None
    mode: str = "sum"
    after: list[str] = []
    reset_on: list[Trigger] = []
    fail_on: list[Trigger] = []
    ledger_event: Literal["contract_completed", "contract_failed", "item_gained", "item_spent", "rank_reached"] | None
    counter: str | None
    of: str | None
    minus_on: list[Trigger] = []


class Odds(Model):
    """An entry's chance without pity, its share of all rolls in the long run, and the mean rolls between its hits. The
    last two are given where they are exact: for a table with at most one pity entry."""

    __slots__ = ()
    entry: TableEntry
    chance: float
    long_run_chance: float | None
    mean_rolls: float | None
    nested: list[NestedOdds]


class Offer(Model):
    """A template on given terms. Names, descriptions and `meta` are not terms: they come from the current pack."""

    __slots__ = ()
    template_id: str
    reward: GrantsView
    objectives: dict[str, ObjectiveView]
    name: str | None
    description: str | None
    meta: Any
    penalty: GrantsView | None
    auto_complete: bool = False
    time_limit: str | None
    cooldown: str | None
    excludes: list[str] = []
    fail_on: list[Trigger] = []
    requires_to_complete: Gate | None
    allowed_multiplier_percent: Range | None
    cost: GrantsView | None
    choose: dict[str, GrantsView] = {}
    resets: Prestige | None
    parameters: dict[str, int | str] = {}
    objectives_needed: int | None
    cooldown_after: list[str] = []


class Outcome(Model):
    """What completing a contract paid."""

    __slots__ = ()
    id: str
    contract_instance_id: str
    player_id: str
    idempotency_key: str
    granted_items: list[GrantedItem]
    granted_skill_xp: list[GrantedSkillXp]
    granted_reputation: list[GrantedReputation]
    recorded_at: datetime
    reversed_at: datetime | None


class OutcomeTemplate(Model):
    """A family of outcome ids, such as `wins_{participant_id}`. With an expression, its outcomes are derived."""

    __slots__ = ()
    outcome_id_template: str
    description: str = ""
    unit: str = ""
    expression: str | None


class Pack(Model):
    """A game's content. With no `boards` there is one, `main`, with one slot. `based_on` is the version that this file
    was made from. It is not part of the content."""

    __slots__ = ()
    based_on: str | None
    timezone: str = "UTC"
    multiplier_percent: Range | None
    items: dict[str, Item] = {}
    skills: dict[str, Skill] = {}
    factions: dict[str, Faction] = {}
    boards: dict[str, Board] = {}
    reward_tables: dict[str, RewardTable] = {}
    templates: dict[str, Template] = {}
    expectations: dict[str, Expectation] = {}
    profile: Profile | None
    counters: dict[str, Counter] = {}
    experiments: dict[str, Experiment] = {}
    goals: dict[str, Goal] = {}
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any


class PackVersion(Model):
    """One publish. Versions with the same digest have the same content."""

    __slots__ = ()
    version: int
    digest: str
    published_at: datetime
    actor: str
    reason: str | None


class PageChapter(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[Chapter]
    next_cursor: str | None


class PageDeadMessage(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[DeadMessage]
    next_cursor: str | None


class PageDelta(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[Delta]
    next_cursor: str | None


class PageInstance(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[Instance]
    next_cursor: str | None


class PageJournalEntry(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[JournalEntry]
    next_cursor: str | None


class PageMassGrantView(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[MassGrantView]
    next_cursor: str | None


class PageOutcome(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[Outcome]
    next_cursor: str | None


class PagePlayerSummary(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[PlayerSummary]
    next_cursor: str | None


class PageWebhookView(Model):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    __slots__ = ()
    items: list[WebhookView]
    next_cursor: str | None


class Pause(Model):
    """A template that is neither issued nor paid, whatever is published, until it is resumed."""

    __slots__ = ()
    template_id: str
    paused_at: datetime
    actor: str
    reason: str | None


class Pausing(Model):
    """Whether a template is now paused. `changed` is false if the call had no effect."""

    __slots__ = ()
    template_id: str
    paused: bool
    changed: bool


class Payout(Model):
    """A contract that was claimed, or that completed itself."""

    __slots__ = ()
    contract: Instance
    outcome: Outcome


class Penalty(Model):
    """What an abandoned, failed or expired contract costs, in negative amounts. Balances stop at zero."""

    __slots__ = ()
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    reputation: dict[str, int] = {}
    meta: Any


class PendingMove(Model):
    """Something that has fallen due. The player's numbers include it, and their next command journals it."""

    __slots__ = ()
    source_kind: str
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    reputation: dict[str, int] = {}


class Pity(Model):
    """Certain `by` this roll since it last came up. From roll `rises_from`, it gains `step_percent` points a roll.
    Entries with the same `key` share one count, which outlives edits to their tables."""

    __slots__ = ()
    by: int
    rises_from: int | None
    step_percent: float | None
    key: str | None


class PlayerChange(Model):
    """What one journal entry changed. Amounts are signed differences. `progress` has the new count of each objective of
    a contract, in the order of its objectives. `counters` has the new value of each counter in the period in which it
    moved. `contributed` has all that the player has now added to a shared goal in its period."""

    __slots__ = ()
    seq: int
    kind: str
    recorded_at: datetime
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    reputation: dict[str, int] = {}
    external_items: dict[str, int] = {}
    contracts: list[ContractStep] = []
    progress: dict[str, list[int]] = {}
    reversed_contracts: list[str] = []
    rank_rewards: list[RankReward] = []
    redrawn_boards: list[str] = []
    frozen: bool | None
    counters: dict[str, int] = {}
    contributed: dict[str, int] = {}


class PlayerGoal(Model):
    """A goal with one player's part in it, and no other player's. `tier` is what they got, once it is won."""

    __slots__ = ()
    goal_id: str
    name: str | None
    description: str | None
    meta: Any
    group_by: str | None
    group: str | None
    starts_at: datetime | None
    ends_at: datetime | None
    status: Literal["closing", "lost", "open", "upcoming", "won"]
    total: int
    target: int
    contributors: int
    closed_at: datetime | None
    pack_version: int | None
    leaders: list[Leader] = []
    groups: list[GroupTotal] = []
    tiers: dict[str, int] = {}
    unpaid: int = 0
    contributed: int
    tier: str | None


class PlayerKind(Model):
    """One kind of player. `share` is its weight among the kinds."""

    __slots__ = ()
    share: int = 1
    sessions_per_day: float = 1.0
    session_minutes: int | Range = 30
    errand_minutes: float = 4.0
    success_percent: float = 100.0
    choose: Literal["generator", "greedy", "listed", "random"] = "random"
    values: Bundle | None
    avoid: list[str] = []
    hidden_percent: float = 5.0
    patience_days: int = 7
    multiplier_percent: int = 100
    days_percent: float = 100.0
    quit_percent: float | list[float] = 0.0
    take_percent: float = 100.0
    speed_percent: float = 100.0
    multitasks: bool = False
    first_day_sessions: float | None
    quit_exponent: float = 0.0
    events: dict[str, EventRate] = {}
    facts: dict[str, str | bool | int | list[str | bool | int] | Growth] = {}
    spending: dict[str, list[Spending] | Spending] = {}
    income: Bundle | None
    starts_with: Bundle | None
    templates: dict[str, TemplateHabit] = {}
    each_session: list[str] | None


class PlayerSummary(Model):
    """A registered player, and the seq of their latest journal entry."""

    __slots__ = ()
    player_id: str
    player_key: str
    seq: int


class PlayerToken(Model):
    """What a game client sends as its bearer key."""

    __slots__ = ()
    token: str
    player_id: str
    expires_at: datetime


class PlayerView(Model):
    """What a player holds as of journal entry `seq`. A faction that is not listed stands where it started. `timers` is
    by section of the pack, and then by id. `pity` has the rolls since the last hit, by pity key."""

    __slots__ = ()
    player_id: str
    seq: int
    items: dict[str, int]
    skill_xp: dict[str, int]
    standings: dict[str, int]
    active_contracts: list[Instance]
    counters: dict[str, int]
    frozen: bool = False
    arms: dict[str, str] = {}
    pity: dict[str, int] = {}
    timers: dict[str, dict[str, Timer]] = {}
    pending: list[PendingMove] = []


class Prestige(Model):
    """What a reward puts back to its start, before it pays."""

    __slots__ = ()
    factions: list[str] = []
    counters: list[str] = []
    items: list[str] = []
    skills: list[str] = []


class Problem(Model):
    """Why a request was refused. Programs read `code`; some codes add fields, such as `unmet`."""

    __slots__ = ()
    type: str
    title: str
    status: int
    code: str
    detail: str
    unmet: list[Unmet] | None
    shortfall: list[Shortfall] | None
    claimable: int | None
    contract_status: Literal["abandoned", "active", "completed", "expired", "failed", "voided"] | None
    choices: list[str] | None
    frozen: bool | None
    sent: bool | None
    action: str | None
    roles: list[Literal["admin", "designer", "game_server", "read_only", "support"]] | None
    scopes: list[Literal["play", "read"]] | None
    in_force: str | None
    effects: list[Effect] | None
    faults: list[Remark] | None
    failed: list[Verdict] | None
    ids: list[str] | None
    experiment_id: str | None
    version: int | None
    line: int | None
    column: str | None
    scope_id: str | None
    outcome_id: str | None
    suggestions: list[str] | None
    cycle: list[str] | None
    world_sets: dict[str, str | None] | None


class Profile(Model):
    """The players of a forecast. What it leaves out is assumed from the pack, and the report says what."""

    __slots__ = ()
    worlds: int | None
    start: str | None
    joining: list[int] = []
    players: dict[str, PlayerKind] = {}
    players_per_goal: dict[str, int] = {}
    events: dict[str, EventRate] = {}
    facts: dict[str, str | bool | int | list[str | bool | int] | Growth] = {}
    spending: dict[str, list[Spending] | Spending] = {}
    income: Bundle | None
    starts_with: Bundle | None
    templates: dict[str, TemplateHabit] = {}
    each_session: list[str] | None


class Progressed(Model):
    """Progress, and the contracts that it ended."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    payouts: list[Payout]
    failed: list[Instance]


class PublishReceipt(Model):
    """The version in force. `changed` is false if it already had this content. `overridden` is what `force` passed.
    `effects` is what it did to existing players, and `based_on` is the tag to give the next edit."""

    __slots__ = ()
    version: int
    digest: str
    changed: bool
    warnings: list[Remark]
    overridden: str | None
    effects: list[Effect] = []
    based_on: str = ""


class QuestLog(Model):
    """A player as of journal entry `seq`. A stream that begins after `seq` misses nothing."""

    __slots__ = ()
    player_id: str
    seq: int
    frozen: bool
    boards: dict[str, LoggedBoard]
    items: dict[str, LoggedBalance]
    skills: dict[str, LoggedBalance]
    factions: dict[str, LoggedFaction]
    counters: dict[str, LoggedCounter]
    goals: dict[str, LoggedGoal]


class Range(Model):
    """Any integer from `min` to `max`, each as likely."""

    __slots__ = ()
    min: int
    max: int


class Rank(Model):
    """Held from a standing up to the next rank. Its reward is paid once, and again after the faction is reset."""

    __slots__ = ()
    from_: int
    reward: Reward | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class RankBounds(Model):
    """Holds from the rank `min` to the rank `max`."""

    __slots__ = ()
    min: str | None
    max: str | None


class RankReward(Model):
    """What reaching a rank paid."""

    __slots__ = ()
    faction_id: str
    rank: str
    granted: GrantsView | None


class Readiness(Model):
    """The server can reach its database."""

    __slots__ = ()
    status: str
    pack_version: int


class Receipt(Model):
    """Every number that a command moved, and the journal entry that holds it."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]


class Regeneration(Model):
    """Adds `amount` after `every` interval, while the balance is below `up_to`."""

    __slots__ = ()
    amount: int
    every: str
    up_to: int


class Remark(Model):
    """An error or a warning, and where it is. Data that came from no text has no line. `similar` holds the other
    warnings of its kind, when there are too many to list one by one."""

    __slots__ = ()
    file: str
    line: int | None
    path: str
    cause: str
    similar: list[Remark] = []


class RenamedId(Model):
    """An old id that the player had something under. `faction_id` is the faction of a rank."""

    __slots__ = ()
    section: str
    old: str
    new: str
    faction_id: str | None


class RepairStep(Model):
    """Totals, and the share of all players scanned so far. Send `next_cursor` back until it is null."""

    __slots__ = ()
    totals: RepairTotals
    share_done: float
    next_cursor: str | None


class RepairTotals(Model):
    """What a repair did, or would do. `left_*` count contracts that it was not asked to touch."""

    __slots__ = ()
    players: int = 0
    voided: int = 0
    retermed: int = 0
    paid: int = 0
    reversed: int = 0
    nothing_to_do: int = 0
    left_active: int = 0
    left_finished: int = 0
    refused: dict[str, int] | None
    moved: Amounts | None
    shortfall: Amounts | None
    unknown_players: list[str] = []


class Replayed(Model):
    """How many dead messages were queued again."""

    __slots__ = ()
    queued: int


class Rerolled(Model):
    """The board after a reroll. `payouts` has the new offers that the player's counters had already reached."""

    __slots__ = ()
    board_id: str
    offers: list[Offer]
    locked: list[Locked]
    active: list[Instance]
    free_slots: int
    resets_at: datetime | None
    rerolls_left: int
    now: datetime
    next_cursor: str | None
    name: str | None
    description: str | None
    meta: Any
    auto_issue: bool = False
    replayed: bool
    payouts: list[Payout] = []


class Reversal(Model):
    """A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again."""

    __slots__ = ()
    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]
    contract: Instance
    shortfall: GrantsView
    ranks_unpaid: dict[str, list[str]]


class Review(Model):
    """What publishing a pack would change, and what that would do to existing players."""

    __slots__ = ()
    differences: list[Difference]
    warnings: list[Remark]
    effects: list[Effect] = []


class Reward(Model):
    """A payout, plus one roll on each reward table that it lists."""

    __slots__ = ()
    tables: list[str] = []
    items: dict[str, int | Variable] = {}
    skill_xp: dict[str, int | Variable] = {}
    reputation: dict[str, int | Variable] = {}
    meta: Any


class RewardTable(Model):
    """A roll picks one entry, by weight."""

    __slots__ = ()
    entries: list[TableEntry]
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class Shortfall(Model):
    """An item, or standing with a faction, that a player has too little of."""

    __slots__ = ()
    item_id: str | None
    faction_id: str | None
    current: int
    needed: int


class SimulationCatalog(Model):
    """The run behind one version of a season, and the games that share its worlds."""

    __slots__ = ()
    season_id: str
    context_version: int
    world_set: str
    worlds: int
    game_ids: list[str]
    description: str
    slots: dict[str, list[str]]
    meta: dict[str, Any]


class Skill(Model):
    """Something players earn experience in."""

    __slots__ = ()
    max_reward: int | None
    resets: str | list[str] | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class Spending(Model):
    """Spent outside contracts after a session, if the balance is `above` this: an amount plus a share of the excess.
    The pack's own shops get at most `shop_percent` of the balance in a session. In a list of rules, each player follows
    one, and `share` is its weight."""

    __slots__ = ()
    amount: int | Range = 0
    percent: float = 0.0
    above: int = 0
    chance_percent: float = 100.0
    shop_percent: float = 100.0
    share: int = 1


class Spillover(Model):
    """Another faction's share of a change. A `limit` above its starting standing is a ceiling; one below, a floor."""

    __slots__ = ()
    percent: int
    limit: int | None
    meta: Any


class Standing(Model):
    """A player's standing with one faction."""

    __slots__ = ()
    faction_id: str
    standing: int
    rank: str | None


class TableEntry(Model):
    """One result of a roll, which may roll other `tables`. With `pity: N` it is certain by the Nth roll."""

    __slots__ = ()
    weight: int = 1
    pity: int | Pity | None
    tables: list[str] = []
    items: dict[str, int | Variable] = {}
    skill_xp: dict[str, int | Variable] = {}
    reputation: dict[str, int | Variable] = {}
    meta: Any


class TableRoll(Model):
    """The player's nth roll on a reward table, and the positions of the entries that it gave."""

    __slots__ = ()
    table_id: str
    roll: int
    entries: list[int]
    by_pity: bool


class Template(Model):
    """A contract that can be issued. With no objectives, the caller decides when it is complete. `parameters` are
    rolled with each offer, for its formulas, filters and texts. A `cooldown` follows a completion, and each ending in
    `cooldown_after`."""

    __slots__ = ()
    board: str | None
    weight: int = 1
    hidden: bool = False
    available: Window | None
    requires: Gate | None
    requires_to_complete: Gate | None
    excludes: list[str] = []
    max_completions: int | None
    max_per_period: int | None
    cooldown: str | None
    time_limit: str | None
    objectives: dict[str, Objective] = {}
    fail_on: str | list[str | Trigger] | Trigger = []
    auto_complete: bool = False
    reward: TemplateReward | None
    penalty: Penalty | None
    multiplier_percent: Range | None
    cost: Cost | None
    parameters: dict[str, list[str | int] | Range] = {}
    objectives_needed: int | None
    cooldown_after: list[Literal["abandoned", "expired", "failed"]] = []
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any
    formerly: list[str] = []


class TemplateCatalog(Model):
    """Every template, at one catalog version. Version 0 is the empty catalog of a new store."""

    __slots__ = ()
    catalog_version: int = 0
    templates: list[OutcomeTemplate] = []


class TemplateHabit(Model):
    """How a player treats one template, in place of what their kind says. With 0 `errand_minutes`, they claim it."""

    __slots__ = ()
    take_percent: float | None
    success_percent: float | None
    errand_minutes: float | None
    speed_percent: float | None


class TemplateReward(Model):
    """A payout, one roll on each table that it lists, and the one option in `choose` that the player picks."""

    __slots__ = ()
    tables: list[str] = []
    choose: dict[str, Reward] = {}
    resets: Prestige | None
    items: dict[str, int | Variable] = {}
    skill_xp: dict[str, int | Variable] = {}
    reputation: dict[str, int | Variable] = {}
    meta: Any


class TestTime(Model):
    """The moment at which the clock stands still."""

    __slots__ = ()
    now: datetime


class Tier(Model):
    """Met by a player who has `contributed` at least this much, and is within the `top_percent` if that is given."""

    __slots__ = ()
    contributed: int = 1
    top_percent: float | None
    reward: Reward | None
    name: str | dict[str, str] | None
    description: str | dict[str, str] | None
    meta: Any


class Timer(Model):
    """When an item next regenerates or a standing next decays, and when it is reset."""

    __slots__ = ()
    next_tick_at: datetime | None
    resets_at: datetime | None


class TopEarner(Model):
    """A player, and how much they gained."""

    __slots__ = ()
    player_id: str
    amount: int


class TopList(Model):
    """The largest gain first. If the worker is far behind, entries from `uncounted_since` on may be left out."""

    __slots__ = ()
    items: list[TopEarner]
    uncounted_since: datetime | None


class Transfer(Model):
    """Why balances moved, in signed amounts."""

    __slots__ = ()
    id: str
    source_kind: str
    source_id: str | None
    items: dict[str, int]
    skill_xp: dict[str, int]
    external_items: dict[str, int] = {}
    contract_instance_id: str | None


class Trigger(Model):
    """Matches events of one type, or one `ledger_event`, whose attributes pass every filter."""

    __slots__ = ()
    event: str | None
    where: dict[str, str | bool | int | list[str | bool | int] | Match] = {}
    meta: Any
    ledger_event: Literal["contract_completed", "contract_failed", "item_gained", "item_spent", "rank_reached"] | None


class Undone(Model):
    """A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again."""

    __slots__ = ()
    contract_instance_id: str
    template_id: str
    shortfall: GrantsView
    ranks_unpaid: dict[str, list[str]]


class Unmet(Model):
    """One condition that does not hold. Under `any`, `needed` lists what each alternative lacks."""

    __slots__ = ()
    kind: str
    id: str | None
    current: Any
    needed: Any


class Variable(Model):
    """Any integer from `min` to `max`, each as likely, or what a `formula` makes of the template's parameters."""

    __slots__ = ()
    min: int | None
    max: int | None
    formula: str | None


class Verdict(Model):
    """One expectation, in words, and what was found. One that looks past the run's last day is `untested`."""

    __slots__ = ()
    id: str
    result: Literal["failed", "met", "untested"]
    expected: str
    found: str
    interval: str = ""
    estimate: Estimate | None


class WebhookView(Model):
    """A webhook, and how far behind it is. `lag_seconds` is the age of the oldest entry that waits."""

    __slots__ = ()
    id: str
    url: str
    deliveries_only: bool
    retry_seconds: list[float]
    timeout_seconds: float
    created_at: datetime
    created_by: str
    disabled: bool
    lag_entries: int
    lag_seconds: float
    dead: int
    last_error: str | None
    last_failed_at: datetime | None
    inputs: bool
    last_succeeded_at: datetime | None


class Window(Model):
    """Open from `from` up to but not including `until`. A time without an offset is in the pack's time zone. With
    `every`, a cron expression, it opens again and again between those times, `for` a duration. When it closes, its
    unfinished contracts are withdrawn without a penalty, unless `on_close` is `keep`."""

    __slots__ = ()
    from_: str | None
    until: str | None
    on_close: Literal["keep", "withdraw"] = "withdraw"
    meta: Any
    every: str | None
    for_: str | None


class AbandonInput(TypedDict):
    """Give up a contract, at the cost of its penalty."""

    type: Literal["abandon"]
    player_id: str
    contract_instance_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class ChangeReputationInput(TypedDict):
    """Move a standing by a signed amount, with spillover, caps and rank rewards."""

    type: Literal["reputation"]
    player_id: str
    faction_id: str
    amount: int
    source_kind: NotRequired[str]
    source_id: NotRequired[str | None]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class ClaimInput(TypedDict):
    """Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way. With
    only `board_id`, claim everything on that board that is open, free and needs no choice."""

    type: Literal["claim"]
    player_id: str
    template_id: NotRequired[str | None]
    board_id: NotRequired[str | None]
    quantity: NotRequired[int]
    choice: NotRequired[str | None]
    facts: NotRequired[dict[str, str | bool | int | float]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class CompleteInput(TypedDict):
    """Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now."""

    type: Literal["complete"]
    player_id: str
    contract_instance_id: str
    facts: NotRequired[dict[str, str | bool | int | float]]
    multiplier_percent: NotRequired[int | None]
    choice: NotRequired[str | None]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class CorrectInput(TypedDict):
    """Move balances and counters by signed amounts, even those of a frozen player. Needs a reason."""

    type: Literal["correct"]
    player_id: str
    items: NotRequired[dict[str, int]]
    skill_xp: NotRequired[dict[str, int]]
    counters: NotRequired[dict[str, int]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class EventInput(TypedDict):
    """Something that happened in the game. Its id counts once per player, for good."""

    id: str
    type: str
    amount: NotRequired[int]
    attributes: NotRequired[dict[str, str | bool | int | float | list[str | bool | int | float]]]
    occurred_at: NotRequired[datetime | None]


class FailInput(TypedDict):
    """Fail a contract, at the cost of its penalty."""

    type: Literal["fail"]
    player_id: str
    contract_instance_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class ForceCompleteInput(TypedDict):
    """Complete and pay an active contract, whatever its objectives say. Needs a reason."""

    type: Literal["force_complete"]
    player_id: str
    contract_instance_id: str
    choice: NotRequired[str | None]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class FreezeInput(TypedDict):
    """Stop a player's play. Support can still correct them. Needs a reason."""

    type: Literal["freeze"]
    player_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class GrantInput(TypedDict):
    """Give items, experience or reputation."""

    type: Literal["grant"]
    player_id: str
    items: NotRequired[dict[str, int]]
    skill_xp: NotRequired[dict[str, int]]
    reputation: NotRequired[dict[str, int]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class HandInInput(TypedDict):
    """Spend items on a hand-in objective: `amount` of them, or all that it still needs."""

    type: Literal["hand_in"]
    player_id: str
    contract_instance_id: str
    objective_id: str
    amount: NotRequired[int | None]
    facts: NotRequired[dict[str, str | bool | int | float]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class ImportInput(TypedDict):
    """Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played. It
    replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its
    values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity.
    `period_completions` says how many of the completions were in the present period of their board."""

    type: Literal["import"]
    player_id: str
    items: NotRequired[dict[str, int]]
    skill_xp: NotRequired[dict[str, int]]
    standings: NotRequired[dict[str, int]]
    completions: NotRequired[dict[str, int] | list[str]]
    paid_ranks: NotRequired[dict[str, list[str]]]
    active_contracts: NotRequired[list[UnderwayInput]]
    merge: NotRequired[bool]
    counters: NotRequired[dict[str, int | list[str | bool | int | float]]]
    pity: NotRequired[dict[str, int]]
    period_completions: NotRequired[dict[str, int]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class IssueInput(TypedDict):
    """Issue a contract. Without a template, the generator picks among the board's offers."""

    type: Literal["issue"]
    player_id: str
    template_id: NotRequired[str | None]
    board_id: NotRequired[str | None]
    seed_bucket: NotRequired[str | None]
    facts: NotRequired[dict[str, str | bool | int | float]]
    multiplier_percent: NotRequired[int | None]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class OutcomeTemplateInput(TypedDict):
    """A family of outcome ids, such as `wins_{participant_id}`. With an expression, its outcomes are derived."""

    outcome_id_template: str
    description: NotRequired[str]
    unit: NotRequired[str]
    expression: NotRequired[str | None]


class RegisterInput(TypedDict):
    """Register a player. Repeating it changes nothing."""

    type: Literal["register"]
    player_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class ReportInput(TypedDict):
    """Report events, which advance objectives in the order of their times, or else in the order given."""

    type: Literal["events"]
    player_id: str
    events: list[EventInput]
    facts: NotRequired[dict[str, str | bool | int | float]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class RerollInput(TypedDict):
    """Redraw a board's untaken offers, or only the one named."""

    type: Literal["reroll"]
    player_id: str
    board_id: str
    template_id: NotRequired[str | None]
    facts: NotRequired[dict[str, str | bool | int | float]]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class RestartInput(TypedDict):
    """Let an erased player start afresh under the same id. Repeating it changes nothing."""

    type: Literal["restart"]
    player_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class RetermInput(TypedDict):
    """Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason."""

    type: Literal["reterm"]
    player_id: str
    contract_instance_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class ReverseInput(TypedDict):
    """Take back a finished contract's payout or penalty, once. What was already spent is reported as a shortfall."""

    type: Literal["reverse"]
    player_id: str
    contract_instance_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class SetProgressInput(TypedDict):
    """Set an objective's progress outright. Needs a reason."""

    type: Literal["set_progress"]
    player_id: str
    contract_instance_id: str
    objective_id: str
    current: int
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class SetStandingInput(TypedDict):
    """Set a standing outright. Nothing spills over and no rank pays."""

    type: Literal["set_standing"]
    player_id: str
    faction_id: str
    standing: int
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class SpendInput(TypedDict):
    """Take items, never below zero."""

    type: Literal["spend"]
    player_id: str
    items: dict[str, int]
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: NotRequired[str | None]


class UnderwayInput(TypedDict):
    """A contract that a player has in another system, and how far each objective has come. With `only_if_active`, it
    issues no contract, and corrects the progress of one that an earlier import issued."""

    template_id: str
    progress: NotRequired[dict[str, int]]
    only_if_active: NotRequired[bool]


class UnfreezeInput(TypedDict):
    """Let a frozen player play again. Needs a reason."""

    type: Literal["unfreeze"]
    player_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str


class VoidInput(TypedDict):
    """End an active contract with no penalty, and return what was handed in. Needs a reason."""

    type: Literal["void"]
    player_id: str
    contract_instance_id: str
    idempotency_key: NotRequired[str | None]
    correlation_id: NotRequired[str | None]
    reason: str
