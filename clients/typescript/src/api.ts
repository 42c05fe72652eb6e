// Generated from the OpenAPI document by `make clients`. Do not edit.
import { Caller, type CallOptions } from "./caller.js";

export type RefusalCode =
  | "active_contract_exists"
  | "ambiguous_outcome"
  | "balance_overflow"
  | "body_timeout"
  | "body_too_large"
  | "catalog_changed"
  | "choice_required"
  | "commit_unknown"
  | "context_not_found"
  | "corrupt_context"
  | "derived_outcome_cycle"
  | "duplicate_row"
  | "empty_condition"
  | "expectations_failed"
  | "experiment_changed"
  | "export_failed"
  | "export_mismatch"
  | "external_item"
  | "extra_not_installed"
  | "feed_cursor_lost"
  | "forbidden"
  | "forecast_not_found"
  | "forecast_too_large"
  | "id_reused"
  | "idempotency_key_required"
  | "idempotency_key_reused"
  | "instance_not_active"
  | "instance_not_found"
  | "insufficient_items"
  | "insufficient_reputation"
  | "internal_error"
  | "invalid_catalog"
  | "invalid_cursor"
  | "invalid_delta"
  | "invalid_expression"
  | "invalid_ids"
  | "invalid_key_name"
  | "invalid_multiplier"
  | "invalid_outcomes"
  | "invalid_pack"
  | "invalid_request"
  | "invalid_webhook_url"
  | "key_name_taken"
  | "key_not_found"
  | "method_not_allowed"
  | "mixed_world_sets"
  | "no_rerolls_left"
  | "not_on_offer"
  | "not_reversible"
  | "nothing_on_offer"
  | "nothing_to_backtest"
  | "nothing_to_reroll"
  | "nothing_to_reverse"
  | "objective_not_open"
  | "objectives_incomplete"
  | "overloaded"
  | "owed_before_erasure"
  | "player_has_played"
  | "player_not_erased"
  | "player_not_found"
  | "player_not_writable"
  | "player_unreadable"
  | "private_webhook_target"
  | "query_too_large"
  | "rate_limited"
  | "read_too_large"
  | "reason_required"
  | "reply_too_large"
  | "requirements_unmet"
  | "route_not_found"
  | "scope_conflict"
  | "stale_pack_version"
  | "store_unavailable"
  | "stream_interrupted"
  | "stream_replaced"
  | "template_paused"
  | "test_clock_mismatch"
  | "token_expired"
  | "too_little_play"
  | "too_many_effects"
  | "too_many_keys"
  | "too_many_webhooks"
  | "unauthenticated"
  | "undefined_result"
  | "unknown_board"
  | "unknown_choice"
  | "unknown_counter"
  | "unknown_faction"
  | "unknown_goal"
  | "unknown_grant"
  | "unknown_item"
  | "unknown_objective"
  | "unknown_outcome"
  | "unknown_outcome_template"
  | "unknown_pack_version"
  | "unknown_pity"
  | "unknown_rank"
  | "unknown_skill"
  | "unknown_table"
  | "unknown_template"
  | "unreadable_table"
  | "unsafe_change"
  | "webhook_not_found"
  | "write_conflict";

/** Give up a contract, at the cost of its penalty. */
export interface Abandon {
  type: "abandon";
  player_id: string;
  contract_instance_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** A contract after support changed its progress or terms. */
export interface Adjusted {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  payouts: Payout[];
  failed: Instance[];
  contract: Instance;
}

/** An active contract as support left it. */
export interface Amendment {
  contract_instance_id: string;
  template_id: string;
  pack_version: number;
  progress: Record<string, number>;
}

/** Sums by id. */
export interface Amounts {
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
  external_items?: Record<string, number>;
}

/** The distribution of an expression over `worlds` worlds: those of `total_worlds` where `given` holds. */
export interface Answer {
  worlds: number;
  total_worlds: number;
  probability?: number | null;
  mean: number;
  standard_error: number | null;
  minimum: number;
  maximum: number;
  quantiles: Record<string, number>;
  histogram: Bin[];
  versions: Record<string, number>;
  world_set: string;
  catalog_version: number;
}

/** All that may be shown of a key. Its name is the actor of whatever it does. */
export interface ApiKey {
  name: string;
  role: Role;
  created_at: string;
  created_by: string;
  revoked_at?: string | null;
  revoked_by?: string | null;
}

/** An outcome, with its spelling in an expression. A derived one has the `expression` that defines it. */
export interface Askable {
  outcome_id: string;
  reference: string;
  template?: string | null;
  description?: string;
  unit?: string;
  expression?: string | null;
}

/** An item, a skill or a faction that went back to its start. */
export interface AssetResetView {
  section: string;
  id: string;
  reset_at: string;
}

/** From this standing up, gains count at `percent`. */
export interface Band {
  from: number;
  percent: number;
  meta?: unknown;
}

/** The worlds whose value is from `low` to `high`. Unless `high` is included, it starts the next bin. */
export interface Bin {
  low: number;
  high: number;
  count: number;
}

/** Where contracts are offered. Without `offers`, everything eligible is on offer. With `auto_issue`, what is on offer counts as taken. With `client`, a game client may play it with a token. `on_reset: claim` pays what was earned and not claimed, and withdraws the rest. */
export interface Board {
  /** By default, `1`. */
  max_active?: number;
  offers?: number | null;
  /** By default, `false`. */
  shared?: boolean;
  resets?: string | string[] | null;
  /** By default, `"expire"`. */
  on_reset?: "claim" | "expire" | "keep" | "withdraw";
  /** By default, `"P0D"`. */
  grace?: string;
  /** By default, `0`. */
  rerolls?: number;
  available?: Window | null;
  /** By default, `false`. */
  auto_issue?: boolean;
  /** By default, `false`. */
  client?: boolean;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** Everything needed to draw a board. `next_cursor` is set when it has more templates than one reply lists. */
export interface BoardView {
  board_id: string;
  offers: Offer[];
  locked: Locked[];
  active: Instance[];
  free_slots: number;
  resets_at: string | null;
  rerolls_left: number;
  now: string;
  next_cursor: string | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  /** By default, `false`. */
  auto_issue?: boolean;
}

/** Holds for a number from `min` to `max`. Either end may be left open. */
export interface Bounds {
  min?: number | null;
  max?: number | null;
}

/** A number for each of some items, skills and factions. */
export interface Bundle {
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
}

/** Limits gains from one source: none past the standing `up_to`, and at most `per_day` a day. A day ends at midnight, unless `resets` says when. */
export interface Cap {
  up_to?: number | null;
  per_day?: number | null;
  meta?: unknown;
  resets?: string | string[] | null;
}

/** Move a standing by a signed amount, with spillover, caps and rank rewards. */
export interface ChangeReputation {
  type: "reputation";
  player_id: string;
  faction_id: string;
  amount: number;
  /** By default, `"manual"`. */
  source_kind?: string;
  source_id?: string | null;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** One journal entry in words. */
export interface Chapter {
  seq: number;
  kind: string;
  recorded_at: string;
  actor: string;
  headline: string;
  reason: string | null;
  correlation_id: string | null;
  lines: Line[];
}

/** Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way. With only `board_id`, claim everything on that board that is open, free and needs no choice. */
export interface Claim {
  type: "claim";
  player_id: string;
  template_id?: string | null;
  board_id?: string | null;
  /** By default, `1`. */
  quantity?: number;
  choice?: string | null;
  facts?: Record<string, string | boolean | number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now. */
export interface Complete {
  type: "complete";
  player_id: string;
  contract_instance_id: string;
  facts?: Record<string, string | boolean | number>;
  multiplier_percent?: number | null;
  choice?: string | null;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** A completed contract. `failed` has the contracts that it excluded; `payouts`, those whose gate it opened. */
export interface Completed {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  contract: Instance;
  outcome: Outcome;
  failed?: Instance[];
  payouts?: Payout[];
}

/** Values from the world `offset` on. True and false are 1 and 0; a missing or infinite value is null. */
export interface ContextPage {
  context: Manifest;
  outcome_ids: string[];
  offset: number;
  next_offset: number | null;
  values: Record<string, (number | null)[]>;
}

/** A contract that an entry opened or ended. */
export interface ContractStep {
  contract_instance_id: string;
  template_id: string;
  status: Status;
}

/** Move balances and counters by signed amounts, even those of a frozen player. Needs a reason. */
export interface Correct {
  type: "correct";
  player_id: string;
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  counters?: Record<string, number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** Paid at issue, in full or not at all. */
export interface Cost {
  items?: Record<string, number | Variable>;
  reputation?: Record<string, number | Variable>;
  meta?: unknown;
}

/** Counts an `event` or a `ledger_event` outside any contract, in the modes of an objective. It starts again at each of its `resets`, except that a `streak` counts the periods in a row that had an event. A late event still counts in its own period for `grace` after that has ended: by default an hour, or the longest `grace` of any board. */
export interface Counter {
  event?: string | null;
  ledger_event?: "contract_completed" | "contract_failed" | "item_gained" | "item_spent" | "rank_reached" | null;
  where?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  /** By default, `"sum"`. */
  mode?: "best" | "distinct" | "streak" | "sum";
  of?: string | null;
  reset_on?: string | (string | Trigger)[] | Trigger;
  minus_on?: string | (string | Trigger)[] | Trigger;
  resets?: string | string[] | null;
  grace?: string | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** A counter moved. `cause` is `event`, a ledger event's name, `reset`, `reversal`, `correction` or `import`. */
export interface CounterStep {
  counter_id: string;
  amount: number;
  resulting_value: number;
  cause: string;
  counted_at: string;
  contract_instance_id?: string | null;
}

/** A webhook and its new signing secret, which is never shown again. */
export interface CreatedWebhook {
  id: string;
  url: string;
  secret: string;
}

/** One version's content. */
export interface CurrentPack {
  version: number;
  pack: Pack;
}

/** An entry that used up its attempts. `position` names it among this webhook's messages. */
export interface DeadMessage {
  position: number;
  message_id: string;
  player_id: string | null;
  player_key: string;
  seq: number;
  kind: string;
  attempts: number;
  error: string;
  failed_at: string;
}

/** After `every` interval, a standing moves `toward` a number: by an `amount`, or by a `percent` of the distance. */
export interface Decay {
  every: string;
  percent?: number | null;
  amount?: number | null;
  /** By default, `0`. */
  toward?: number;
}

/** External items for the game to add to its own inventory, or if negative, take back. Apply each `id` once. */
export interface Delivery {
  id: string;
  player_id: string;
  items: Record<string, number>;
  source_kind: string;
  source_id: string | null;
}

/** Why a standing moved. `delta_amount` is what bounds, caps and diminishing returns left of the request. */
export interface Delta {
  id: string;
  player_id: string;
  faction_id: string;
  requested_amount: number;
  delta_amount: number;
  resulting_standing: number;
  source_kind: string;
  source_id: string | null;
  recorded_at: string;
  seq: number;
  contract_instance_id?: string | null;
}

/** One value that was added, removed or changed. `before` and `after` are plain JSON data. */
export interface Difference {
  path: string;
  kind: "added" | "changed" | "removed";
  before?: unknown;
  after?: unknown;
}

/** A scope's outcomes, stored then derived. `complete` is false if there were too many derived ones to try. */
export interface Discovery {
  context: Manifest;
  outcomes: Askable[];
  complete: boolean;
  catalog_version: number;
  simulation: SimulationCatalog | null;
}

/** One consequence of a new pack, and how many `players` it concerns, if that can be counted. One that is `unsafe` would pay again, destroy holdings or remove a check, so the publish must be forced. */
export interface Effect {
  kind: string;
  path: string;
  detail: string;
  unsafe: boolean;
  players?: number | null;
}

/** A contract that ended unpaid, and its penalty. */
export interface Ended {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  contract: Instance;
}

/** An erasure. The feed's notice carries the same `player_key` and `seq`. */
export interface Erased {
  player_key: string;
  seq: number;
  replayed: boolean;
}

/** A value, and the interval that sampling error leaves around it, if there are worlds enough for one. */
export interface Estimate {
  value: number;
  low?: number | null;
  high?: number | null;
}

/** Something that happened in the game. Its id counts once per player, for good. */
export interface Event {
  id: string;
  type: string;
  /** By default, `1`. */
  amount?: number;
  attributes?: Record<string, string | boolean | number | (string | boolean | number)[]>;
  occurred_at?: string | null;
}

/** What an event did to an objective or a whole contract, or why it did nothing there. */
export interface EventEffect {
  contract_instance_id: string;
  result: string;
  objective_id?: string | null;
  current?: number | null;
  target?: number | null;
}

/** How fast a player who pursues an event makes it happen. An `ambient` one also happens by chance. It does so as often as when it is pursued, or as many times an hour as `ambient` says. */
export interface EventRate {
  per_hour: number;
  /** By default, `1`. */
  amount?: number | Range;
  best?: number | Range | null;
  /** By default, `false`. */
  ambient?: boolean | number;
  attributes?: Record<string, string | boolean | number>;
  filters?: FilteredRate[];
}

/** What an event changed (`advanced`) and did not change (`ignored`). If it changed nothing, `reason` says why. `counters` has the new value of each counter that it moved, in the period in which it occurred. */
export interface EventResult {
  id: string;
  counted: boolean;
  reason: string | null;
  advanced: EventEffect[];
  ignored?: EventEffect[];
  type?: string | null;
  amount?: number | null;
  detail?: string | null;
  counters?: Record<string, number>;
  contributions?: GoalContribution[];
}

/** The result of each event, in the order sent. */
export interface EventsReceipt {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  payouts: Payout[];
  failed: Instance[];
  events: EventResult[];
}

/** What a forecast must show by a day: the percent of players who `reach` or fit `where`, or a `mean`. */
export interface Expectation {
  by_day: number;
  reach?: Milestones | null;
  where?: string | null;
  mean?: string | null;
  given?: string | null;
  at_least_percent?: number | null;
  at_most_percent?: number | null;
  at_least?: number | null;
  at_most?: number | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
}

/** Puts each player in one of its `arms`, by weight, for good. */
export interface Experiment {
  arms: Record<string, number>;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** A group that players have a standing with. `caps` is keyed by source kind, source id, template id or `*`. */
export interface Faction {
  /** By default, `-100`. */
  min?: number;
  /** By default, `100`. */
  max?: number;
  ranks?: Record<string, Rank>;
  spillover?: Record<string, Spillover>;
  caps?: Record<string, Cap>;
  diminishing?: Band[];
  max_reward?: number | null;
  decays?: Decay | null;
  resets?: string | string[] | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** Fail a contract, at the cost of its penalty. */
export interface Fail {
  type: "fail";
  player_id: string;
  contract_instance_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Entries, each player's in order. Poll again with `next_cursor`; `has_more` says that more are ready. */
export interface FeedPage {
  items: JournalEntry[];
  next_cursor: string;
  has_more: boolean;
}

/** The rate for objectives whose `where` is this one. */
export interface FilteredRate {
  where: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  per_hour: number;
}

/** Complete and pay an active contract, whatever its objectives say. Needs a reason. */
export interface ForceComplete {
  type: "force_complete";
  player_id: string;
  contract_instance_id: string;
  choice?: string | null;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** Stop a player's play. Support can still correct them. Needs a reason. */
export interface Freeze {
  type: "freeze";
  player_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** Whether the player is frozen after a freeze or an unfreeze. */
export interface Freezing {
  replayed: boolean;
  seq: number;
  frozen: boolean;
}

/** Conditions that must all hold. A plain number or rank means at least that. */
export interface Gate {
  completed?: string[] | Record<string, number | Bounds>;
  standing?: Record<string, number | Bounds>;
  rank?: Record<string, string | RankBounds>;
  skill_xp?: Record<string, number | Bounds>;
  items?: Record<string, number | Bounds>;
  facts?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  all?: Gate[];
  any?: Gate[];
  not?: Gate | null;
  meta?: unknown;
  counters?: Record<string, number | Bounds>;
  experiment?: Record<string, string | string[]>;
}

/** A `target` that the amounts of many players' events add up to: everyone's, or each group's by a fact. It runs once, or again after each of its `resets`. A win pays each player the last of its `tiers` they meet. A late event still counts in its own period for `grace` after that has ended. */
export interface Goal {
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
  event?: string | null;
  ledger_event?: "contract_completed" | "contract_failed" | "item_gained" | "item_spent" | "rank_reached" | null;
  where?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  target: number;
  available?: Window | null;
  resets?: string | string[] | null;
  group_by?: string | null;
  tiers?: Record<string, Tier>;
  /** By default, `"PT3600S"`. */
  grace?: string;
}

/** What was added to a shared goal, and all that the player has `contributed` to it in this period. */
export interface GoalContribution {
  goal_id: string;
  amount: number;
  contributed: number;
  group?: string | null;
  period?: string | null;
  event_id?: string | null;
}

/** One period of a goal, for everyone or for one `group`. Totals follow play within a few seconds. Without a group, a goal that has `group_by` has no total of its own, and lists its leading `groups`. Once a goal is won, `tiers` has the least contribution that got each tier, and `unpaid` counts the players still to be paid. */
export interface GoalView {
  goal_id: string;
  name: string | null;
  description: string | null;
  meta: unknown;
  group_by: string | null;
  group: string | null;
  starts_at: string | null;
  ends_at: string | null;
  status: "closing" | "lost" | "open" | "upcoming" | "won";
  total: number;
  target: number;
  contributors: number;
  closed_at?: string | null;
  pack_version?: number | null;
  leaders?: Leader[];
  groups?: GroupTotal[];
  tiers?: Record<string, number>;
  /** By default, `0`. */
  unpaid?: number;
}

/** Give items, experience or reputation. */
export interface Grant {
  type: "grant";
  player_id: string;
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Who reversed a mass grant, when and why. */
export interface GrantReversal {
  actor: string;
  reason: string;
  started_at: string;
}

/** An item that an outcome granted. */
export interface GrantedItem {
  item_id: string;
  quantity: number;
}

/** Reputation that an outcome granted, after bounds and caps. */
export interface GrantedReputation {
  faction_id: string;
  amount: number;
}

/** Experience that an outcome granted. */
export interface GrantedSkillXp {
  skill_id: string;
  amount: number;
}

/** Amounts by id, and the reward tables that are rolled on top. */
export interface GrantsView {
  items: Record<string, number>;
  skill_xp: Record<string, number>;
  reputation: Record<string, number>;
  tables?: string[];
}

/** One group's progress. */
export interface GroupTotal {
  group: string;
  status: "closing" | "lost" | "open" | "upcoming" | "won";
  total: number;
  contributors: number;
}

/** A whole number that grows with the hours played and the days passed, up to `max`. */
export interface Growth {
  /** By default, `1`. */
  start?: number;
  /** By default, `0.0`. */
  per_hour?: number;
  /** By default, `0.0`. */
  per_day?: number;
  max?: number | null;
}

/** Spend items on a hand-in objective: `amount` of them, or all that it still needs. */
export interface HandIn {
  type: "hand_in";
  player_id: string;
  contract_instance_id: string;
  objective_id: string;
  amount?: number | null;
  facts?: Record<string, string | boolean | number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** The server is up. */
export interface Health {
  status: string;
}

/** Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played. It replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity. `period_completions` says how many of the completions were in the present period of their board. */
export interface Import {
  type: "import";
  player_id: string;
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  standings?: Record<string, number>;
  completions?: Record<string, number> | string[];
  paid_ranks?: Record<string, string[]>;
  active_contracts?: Underway[];
  /** By default, `false`. */
  merge?: boolean;
  counters?: Record<string, number | (string | boolean | number)[]>;
  pity?: Record<string, number>;
  period_completions?: Record<string, number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** A contract: an offer that a player took. */
export interface Instance {
  template_id: string;
  reward: GrantsView;
  objectives: Record<string, ObjectiveView>;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  penalty?: GrantsView | null;
  /** By default, `false`. */
  auto_complete?: boolean;
  time_limit?: string | null;
  cooldown?: string | null;
  excludes?: string[];
  fail_on?: Trigger[];
  requires_to_complete?: Gate | null;
  allowed_multiplier_percent?: Range | null;
  cost?: GrantsView | null;
  choose?: Record<string, GrantsView>;
  resets?: Prestige | null;
  parameters?: Record<string, number | string>;
  objectives_needed?: number | null;
  cooldown_after?: string[];
  contract_instance_id: string;
  player_id: string;
  board_id: string;
  status: Status;
  seed_bucket: string;
  pack_version: number;
  issued_at: string;
  expires_at: string | null;
  completed_at: string | null;
  ended_at: string | null;
  /** By default, `100`. */
  multiplier_percent?: number;
  reversed_at?: string | null;
  choice?: string | null;
}

/** Issue a contract. Without a template, the generator picks among the board's offers. */
export interface Issue {
  type: "issue";
  player_id: string;
  template_id?: string | null;
  board_id?: string | null;
  seed_bucket?: string | null;
  facts?: Record<string, string | boolean | number>;
  multiplier_percent?: number | null;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** A new contract. The lists have its cost, and whatever issuing it completed and paid. */
export interface Issued {
  replayed: boolean;
  seq: number;
  contract: Instance;
  transfers?: Transfer[];
  deltas?: Delta[];
  rank_rewards?: RankReward[];
  deliveries?: Delivery[];
  payouts?: Payout[];
  failed?: Instance[];
}

/** Something players hold. The game's own inventory holds an `external` item, so it has no balance here. A player begins with `start` of it, and has that again at each of its `resets`. */
export interface Item {
  /** By default, `false`. */
  external?: boolean;
  max_reward?: number | null;
  /** By default, `0`. */
  start?: number;
  regenerates?: Regeneration | null;
  resets?: string | string[] | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** One accepted command. Over a player's journal, `items`, `skill_xp` and `reputation` sum to what they hold. */
export interface JournalEntry {
  player_id: string | null;
  player_key: string;
  seq: number;
  kind: string;
  recorded_at: string;
  actor: string;
  pack_version: number;
  hash: string;
  correlation_id: string | null;
  reason: string | null;
  idempotency_key: string | null;
  items: Record<string, number>;
  skill_xp: Record<string, number>;
  reputation: Record<string, number>;
  deliveries?: Delivery[];
  contracts?: ContractStep[];
  transfers?: Transfer[];
  deltas?: Delta[];
  rank_rewards?: RankReward[];
  rolls?: TableRoll[];
  events?: EventResult[];
  boards?: Record<string, string[]>;
  amendments?: Amendment[];
  reversals?: Undone[];
  imported_completions?: Record<string, number>;
  imported_paid_ranks?: Record<string, string[]>;
  revision?: number | null;
  inputs?: Record<string, unknown> | null;
  renames?: RenamedId[];
  counters?: CounterStep[];
  ledger_events?: EventResult[];
  resets?: AssetResetView[];
  arms?: Record<string, string>;
  contributions?: GoalContribution[];
  late_deltas?: LateDelta[];
}

/** Reputation that a late reward added to a season that had ended. It moves no present standing. */
export interface LateDelta {
  faction_id: string;
  amount: number;
  resulting_standing: number;
  season_ended_at: string;
  contract_instance_id: string;
}

/** One of the highest contributors. Ties share a `rank`. */
export interface Leader {
  rank: number;
  player_id: string;
  contributed: number;
}

/** `text` is the whole sentence. A number also has its parts: `amount` of the `unit` `subject_id`, for `cause`. `change_id` is the id of its transfer or delta, and `contract_instance_id` names the contract behind it. */
export interface Line {
  text: string;
  contract_instance_id?: string | null;
  amount?: number | null;
  unit?: string | null;
  subject_id?: string | null;
  cause?: string | null;
  change_id?: string | null;
}

/** A template that the player cannot take now, and why. */
export interface Locked {
  template_id: string;
  unmet: Unmet[];
  name?: string | null;
}

/** A template that the player cannot take now, what it would pay, and why it is locked. */
export interface LockedOffer {
  template_id: string;
  reward: GrantsView;
  objectives: Record<string, ObjectiveView>;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  penalty?: GrantsView | null;
  /** By default, `false`. */
  auto_complete?: boolean;
  time_limit?: string | null;
  cooldown?: string | null;
  excludes?: string[];
  fail_on?: Trigger[];
  requires_to_complete?: Gate | null;
  allowed_multiplier_percent?: Range | null;
  cost?: GrantsView | null;
  choose?: Record<string, GrantsView>;
  resets?: Prestige | null;
  parameters?: Record<string, number | string>;
  objectives_needed?: number | null;
  cooldown_after?: string[];
  unmet: Unmet[];
}

/** How much the player has of an item or a skill's experience. An external item has no balance here. */
export interface LoggedBalance {
  balance: number | null;
  regenerates?: Regeneration | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  next_tick_at?: string | null;
  resets_at?: string | null;
}

/** A board. With `client`, a token may play it. `next_cursor` goes on with the board's own route. */
export interface LoggedBoard {
  offers: Offer[];
  locked: LockedOffer[];
  active: Instance[];
  free_slots: number;
  resets_at: string | null;
  rerolls_left: number;
  client: boolean;
  auto_issue: boolean;
  next_cursor?: string | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
}

/** A counter's value, and when its period ends. */
export interface LoggedCounter {
  value: number;
  resets_at?: string | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
}

/** The player's standing and rank with a faction, and all its ranks from the lowest. */
export interface LoggedFaction {
  standing: number;
  min: number;
  max: number;
  rank: string | null;
  next_rank: string | null;
  ranks: Record<string, LoggedRank>;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  next_tick_at?: string | null;
  resets_at?: string | null;
}

/** A shared goal, for the player's group if it has groups. `tier` is what the player got, once it is won. */
export interface LoggedGoal {
  status: "closing" | "lost" | "open" | "upcoming" | "won";
  total: number;
  target: number;
  contributors: number;
  ends_at: string | null;
  contributed: number;
  tier: string | null;
  tiers: Record<string, LoggedTier>;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
}

/** A rank, the standing that it starts at, and its reward as the pack states it. */
export interface LoggedRank {
  standing: number;
  paid: boolean;
  reward?: Reward | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
}

/** What a tier of a goal takes, and its reward as the pack states it. */
export interface LoggedTier {
  contributed: number;
  top_percent: number | null;
  reward: Reward;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
}

/** One published version of one scope. A season's `season_id` is its own id. */
export interface Manifest {
  context_id: string;
  scope_id: string;
  scope_type: ScopeType;
  season_id: string;
  context_version: number;
  world_set: string;
  worlds: number;
  outcome_count: number;
  size_bytes: number;
  published_at: string;
}

/** A mass grant, and how many of its `players` are at each stage. A dry run of a new one has the status `new`. `waiting` counts, by the code of the refusal, the players who are tried again until they can be paid. `unknown_players` are the listed ids that are not registered. Only the reply to a request has them. */
export interface MassGrantView {
  key: string;
  status: "new" | "paid" | "paying" | "reversed" | "reversing";
  items: Record<string, number>;
  actor: string;
  reason: string;
  created_at: string;
  reversal: GrantReversal | null;
  players: number;
  pending: number;
  waiting: Record<string, number>;
  paid: number;
  reversed: number;
  reversed_in_part: number;
  cancelled: number;
  unknown_players?: string[];
}

/** Passed by a number from `min` to `max`, by the value of a `parameter`, and by what does `not` pass a filter. */
export interface Match {
  min?: number | null;
  max?: number | null;
  not?: string | boolean | number | (string | boolean | number)[] | Match | null;
  parameter?: string | null;
}

/** Reached by a player who has had at least each of these at some time. */
export interface Milestones {
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  standing?: Record<string, number>;
  rank?: Record<string, string>;
  completed?: string[] | Record<string, number>;
}

/** A table that an entry rolls, `rolls` times. Its odds count in rolls of the outermost table. The chances are those of each one of these rolls, and `mean_rolls` counts them all. */
export interface NestedOdds {
  table_id: string;
  rolls: number;
  odds: Odds[];
}

/** A key's secret, which is shown this once. */
export interface NewKey {
  name: string;
  role: Role;
  key: string;
}

/** Done at `count`: of an `event` or a `ledger_event`, of the item `hand_in`, or of a `counter`. `sum` adds the events' amounts, `best` keeps the highest, and `distinct` counts the values `of` an attribute. */
export interface Objective {
  event?: string | null;
  where?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  hand_in?: string | null;
  /** By default, `1`. */
  count?: number | Variable;
  /** By default, `"sum"`. */
  mode?: "best" | "distinct" | "sum";
  after?: string | string[];
  reset_on?: string | (string | Trigger)[] | Trigger;
  fail_on?: string | (string | Trigger)[] | Trigger;
  ledger_event?: "contract_completed" | "contract_failed" | "item_gained" | "item_spent" | "rank_reached" | null;
  counter?: string | null;
  of?: string | null;
  minus_on?: string | (string | Trigger)[] | Trigger;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** One progress bar, and what moves it. */
export interface ObjectiveView {
  current: number;
  target: number;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  event?: string | null;
  where?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  hand_in?: string | null;
  /** By default, `"sum"`. */
  mode?: string;
  after?: string[];
  reset_on?: Trigger[];
  fail_on?: Trigger[];
  ledger_event?: "contract_completed" | "contract_failed" | "item_gained" | "item_spent" | "rank_reached" | null;
  counter?: string | null;
  of?: string | null;
  minus_on?: Trigger[];
}

/** An entry's chance without pity, its share of all rolls in the long run, and the mean rolls between its hits. The last two are given where they are exact: for a table with at most one pity entry. */
export interface Odds {
  entry: TableEntry;
  chance: number;
  long_run_chance: number | null;
  mean_rolls: number | null;
  nested: NestedOdds[];
}

/** A template on given terms. Names, descriptions and `meta` are not terms: they come from the current pack. */
export interface Offer {
  template_id: string;
  reward: GrantsView;
  objectives: Record<string, ObjectiveView>;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  penalty?: GrantsView | null;
  /** By default, `false`. */
  auto_complete?: boolean;
  time_limit?: string | null;
  cooldown?: string | null;
  excludes?: string[];
  fail_on?: Trigger[];
  requires_to_complete?: Gate | null;
  allowed_multiplier_percent?: Range | null;
  cost?: GrantsView | null;
  choose?: Record<string, GrantsView>;
  resets?: Prestige | null;
  parameters?: Record<string, number | string>;
  objectives_needed?: number | null;
  cooldown_after?: string[];
}

/** What completing a contract paid. */
export interface Outcome {
  id: string;
  contract_instance_id: string;
  player_id: string;
  idempotency_key: string;
  granted_items: GrantedItem[];
  granted_skill_xp: GrantedSkillXp[];
  granted_reputation: GrantedReputation[];
  recorded_at: string;
  reversed_at?: string | null;
}

/** A family of outcome ids, such as `wins_{participant_id}`. With an expression, its outcomes are derived. */
export interface OutcomeTemplate {
  outcome_id_template: string;
  description?: string;
  unit?: string;
  expression?: string | null;
}

/** A game's content. With no `boards` there is one, `main`, with one slot. `based_on` is the version that this file was made from. It is not part of the content. */
export interface Pack {
  based_on?: string | null;
  /** By default, `"UTC"`. */
  timezone?: string;
  multiplier_percent?: Range | null;
  items?: Record<string, Item>;
  skills?: Record<string, Skill>;
  factions?: Record<string, Faction>;
  boards?: Record<string, Board>;
  reward_tables?: Record<string, RewardTable>;
  templates?: Record<string, Template>;
  expectations?: Record<string, Expectation>;
  profile?: Profile | null;
  counters?: Record<string, Counter>;
  experiments?: Record<string, Experiment>;
  goals?: Record<string, Goal>;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
}

/** One publish. Versions with the same digest have the same content. */
export interface PackVersion {
  version: number;
  digest: string;
  published_at: string;
  actor: string;
  reason: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageChapter {
  items: Chapter[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageDeadMessage {
  items: DeadMessage[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageDelta {
  items: Delta[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageInstance {
  items: Instance[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageJournalEntry {
  items: JournalEntry[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageMassGrantView {
  items: MassGrantView[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageOutcome {
  items: Outcome[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PagePlayerSummary {
  items: PlayerSummary[];
  next_cursor: string | null;
}

/** Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more. */
export interface PageWebhookView {
  items: WebhookView[];
  next_cursor: string | null;
}

/** A template that is neither issued nor paid, whatever is published, until it is resumed. */
export interface Pause {
  template_id: string;
  paused_at: string;
  actor: string;
  reason: string | null;
}

/** Whether a template is now paused. `changed` is false if the call had no effect. */
export interface Pausing {
  template_id: string;
  paused: boolean;
  changed: boolean;
}

/** A contract that was claimed, or that completed itself. */
export interface Payout {
  contract: Instance;
  outcome: Outcome;
}

/** What an abandoned, failed or expired contract costs, in negative amounts. Balances stop at zero. */
export interface Penalty {
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
  meta?: unknown;
}

/** Something that has fallen due. The player's numbers include it, and their next command journals it. */
export interface PendingMove {
  source_kind: string;
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
}

/** Certain `by` this roll since it last came up. From roll `rises_from`, it gains `step_percent` points a roll. Entries with the same `key` share one count, which outlives edits to their tables. */
export interface Pity {
  by: number;
  rises_from?: number | null;
  step_percent?: number | null;
  key?: string | null;
}

/** What one journal entry changed. Amounts are signed differences. `progress` has the new count of each objective of a contract, in the order of its objectives. `counters` has the new value of each counter in the period in which it moved. `contributed` has all that the player has now added to a shared goal in its period. */
export interface PlayerChange {
  seq: number;
  kind: string;
  recorded_at: string;
  items?: Record<string, number>;
  skill_xp?: Record<string, number>;
  reputation?: Record<string, number>;
  external_items?: Record<string, number>;
  contracts?: ContractStep[];
  progress?: Record<string, number[]>;
  reversed_contracts?: string[];
  rank_rewards?: RankReward[];
  redrawn_boards?: string[];
  frozen?: boolean | null;
  counters?: Record<string, number>;
  contributed?: Record<string, number>;
}

/** A goal with one player's part in it, and no other player's. `tier` is what they got, once it is won. */
export interface PlayerGoal {
  goal_id: string;
  name: string | null;
  description: string | null;
  meta: unknown;
  group_by: string | null;
  group: string | null;
  starts_at: string | null;
  ends_at: string | null;
  status: "closing" | "lost" | "open" | "upcoming" | "won";
  total: number;
  target: number;
  contributors: number;
  closed_at?: string | null;
  pack_version?: number | null;
  leaders?: Leader[];
  groups?: GroupTotal[];
  tiers?: Record<string, number>;
  /** By default, `0`. */
  unpaid?: number;
  contributed: number;
  tier?: string | null;
}

/** One kind of player. `share` is its weight among the kinds. */
export interface PlayerKind {
  /** By default, `1`. */
  share?: number;
  /** By default, `1.0`. */
  sessions_per_day?: number;
  /** By default, `30`. */
  session_minutes?: number | Range;
  /** By default, `4.0`. */
  errand_minutes?: number;
  /** By default, `100.0`. */
  success_percent?: number;
  /** By default, `"random"`. */
  choose?: "generator" | "greedy" | "listed" | "random";
  values?: Bundle | null;
  avoid?: string[];
  /** By default, `5.0`. */
  hidden_percent?: number;
  /** By default, `7`. */
  patience_days?: number;
  /** By default, `100`. */
  multiplier_percent?: number;
  /** By default, `100.0`. */
  days_percent?: number;
  /** By default, `0.0`. */
  quit_percent?: number | number[];
  /** By default, `100.0`. */
  take_percent?: number;
  /** By default, `100.0`. */
  speed_percent?: number;
  /** By default, `false`. */
  multitasks?: boolean;
  first_day_sessions?: number | null;
  /** By default, `0.0`. */
  quit_exponent?: number;
  events?: Record<string, EventRate>;
  facts?: Record<string, string | boolean | number | (string | boolean | number)[] | Growth>;
  spending?: Record<string, Spending[] | Spending>;
  income?: Bundle | null;
  starts_with?: Bundle | null;
  templates?: Record<string, TemplateHabit>;
  each_session?: string[] | null;
}

/** A registered player, and the seq of their latest journal entry. */
export interface PlayerSummary {
  player_id: string;
  player_key: string;
  seq: number;
}

/** What a game client sends as its bearer key. */
export interface PlayerToken {
  token: string;
  player_id: string;
  expires_at: string;
}

/** What a player holds as of journal entry `seq`. A faction that is not listed stands where it started. `timers` is by section of the pack, and then by id. `pity` has the rolls since the last hit, by pity key. */
export interface PlayerView {
  player_id: string;
  seq: number;
  items: Record<string, number>;
  skill_xp: Record<string, number>;
  standings: Record<string, number>;
  active_contracts: Instance[];
  counters: Record<string, number>;
  /** By default, `false`. */
  frozen?: boolean;
  arms?: Record<string, string>;
  pity?: Record<string, number>;
  timers?: Record<string, Record<string, Timer>>;
  pending?: PendingMove[];
}

/** What a reward puts back to its start, before it pays. */
export interface Prestige {
  factions?: string[];
  counters?: string[];
  items?: string[];
  skills?: string[];
}

/** Why a request was refused. Programs read `code`; some codes add fields, such as `unmet`. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  unmet?: Unmet[];
  shortfall?: Shortfall[];
  claimable?: number;
  contract_status?: Status;
  choices?: string[];
  frozen?: boolean;
  sent?: boolean;
  action?: string;
  roles?: Role[];
  scopes?: TokenScope[];
  in_force?: string;
  effects?: Effect[];
  faults?: Remark[];
  failed?: Verdict[];
  ids?: string[];
  experiment_id?: string;
  version?: number;
  line?: number | null;
  column?: string;
  scope_id?: string;
  outcome_id?: string;
  suggestions?: string[];
  cycle?: string[];
  world_sets?: Record<string, string | null>;
}

/** The players of a forecast. What it leaves out is assumed from the pack, and the report says what. */
export interface Profile {
  worlds?: number | null;
  start?: string | null;
  joining?: number[];
  players?: Record<string, PlayerKind>;
  players_per_goal?: Record<string, number>;
  events?: Record<string, EventRate>;
  facts?: Record<string, string | boolean | number | (string | boolean | number)[] | Growth>;
  spending?: Record<string, Spending[] | Spending>;
  income?: Bundle | null;
  starts_with?: Bundle | null;
  templates?: Record<string, TemplateHabit>;
  each_session?: string[] | null;
}

/** Progress, and the contracts that it ended. */
export interface Progressed {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  payouts: Payout[];
  failed: Instance[];
}

/** The version in force. `changed` is false if it already had this content. `overridden` is what `force` passed. `effects` is what it did to existing players, and `based_on` is the tag to give the next edit. */
export interface PublishReceipt {
  version: number;
  digest: string;
  changed: boolean;
  warnings: Remark[];
  overridden?: string | null;
  effects?: Effect[];
  based_on?: string;
}

/** A player as of journal entry `seq`. A stream that begins after `seq` misses nothing. */
export interface QuestLog {
  player_id: string;
  seq: number;
  frozen: boolean;
  boards: Record<string, LoggedBoard>;
  items: Record<string, LoggedBalance>;
  skills: Record<string, LoggedBalance>;
  factions: Record<string, LoggedFaction>;
  counters: Record<string, LoggedCounter>;
  goals: Record<string, LoggedGoal>;
}

/** Any integer from `min` to `max`, each as likely. */
export interface Range {
  min: number;
  max: number;
}

/** Held from a standing up to the next rank. Its reward is paid once, and again after the faction is reset. */
export interface Rank {
  from: number;
  reward?: Reward | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** Holds from the rank `min` to the rank `max`. */
export interface RankBounds {
  min?: string | null;
  max?: string | null;
}

/** What reaching a rank paid. */
export interface RankReward {
  faction_id: string;
  rank: string;
  granted: GrantsView | null;
}

/** The server can reach its database. */
export interface Readiness {
  status: string;
  pack_version: number;
}

/** Every number that a command moved, and the journal entry that holds it. */
export interface Receipt {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
}

/** Adds `amount` after `every` interval, while the balance is below `up_to`. */
export interface Regeneration {
  amount: number;
  every: string;
  up_to: number;
}

/** Register a player. Repeating it changes nothing. */
export interface Register {
  type: "register";
  player_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** An error or a warning, and where it is. Data that came from no text has no line. `similar` holds the other warnings of its kind, when there are too many to list one by one. */
export interface Remark {
  file: string;
  line: number | null;
  path: string;
  cause: string;
  similar?: Remark[];
}

/** An old id that the player had something under. `faction_id` is the faction of a rank. */
export interface RenamedId {
  section: string;
  old: string;
  "new": string;
  faction_id?: string | null;
}

/** Totals, and the share of all players scanned so far. Send `next_cursor` back until it is null. */
export interface RepairStep {
  totals: RepairTotals;
  share_done: number;
  next_cursor: string | null;
}

/** What a repair did, or would do. `left_*` count contracts that it was not asked to touch. */
export interface RepairTotals {
  /** By default, `0`. */
  players?: number;
  /** By default, `0`. */
  voided?: number;
  /** By default, `0`. */
  retermed?: number;
  /** By default, `0`. */
  paid?: number;
  /** By default, `0`. */
  reversed?: number;
  /** By default, `0`. */
  nothing_to_do?: number;
  /** By default, `0`. */
  left_active?: number;
  /** By default, `0`. */
  left_finished?: number;
  refused?: Record<string, number>;
  moved?: Amounts;
  shortfall?: Amounts;
  unknown_players?: string[];
}

/** How many dead messages were queued again. */
export interface Replayed {
  queued: number;
}

/** Report events, which advance objectives in the order of their times, or else in the order given. */
export interface Report {
  type: "events";
  player_id: string;
  events: Event[];
  facts?: Record<string, string | boolean | number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Redraw a board's untaken offers, or only the one named. */
export interface Reroll {
  type: "reroll";
  player_id: string;
  board_id: string;
  template_id?: string | null;
  facts?: Record<string, string | boolean | number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** The board after a reroll. `payouts` has the new offers that the player's counters had already reached. */
export interface Rerolled {
  board_id: string;
  offers: Offer[];
  locked: Locked[];
  active: Instance[];
  free_slots: number;
  resets_at: string | null;
  rerolls_left: number;
  now: string;
  next_cursor: string | null;
  name?: string | null;
  description?: string | null;
  meta?: unknown;
  /** By default, `false`. */
  auto_issue?: boolean;
  replayed: boolean;
  payouts?: Payout[];
}

/** Let an erased player start afresh under the same id. Repeating it changes nothing. */
export interface Restart {
  type: "restart";
  player_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason. */
export interface Reterm {
  type: "reterm";
  player_id: string;
  contract_instance_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again. */
export interface Reversal {
  replayed: boolean;
  seq: number;
  transfers: Transfer[];
  deltas: Delta[];
  rank_rewards: RankReward[];
  deliveries: Delivery[];
  contract: Instance;
  shortfall: GrantsView;
  ranks_unpaid: Record<string, string[]>;
}

/** Take back a finished contract's payout or penalty, once. What was already spent is reported as a shortfall. */
export interface Reverse {
  type: "reverse";
  player_id: string;
  contract_instance_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** What publishing a pack would change, and what that would do to existing players. */
export interface Review {
  differences: Difference[];
  warnings: Remark[];
  effects?: Effect[];
}

/** A payout, plus one roll on each reward table that it lists. */
export interface Reward {
  tables?: string[];
  items?: Record<string, number | Variable>;
  skill_xp?: Record<string, number | Variable>;
  reputation?: Record<string, number | Variable>;
  meta?: unknown;
}

/** A roll picks one entry, by weight. */
export interface RewardTable {
  entries: TableEntry[];
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** What a key is for. */
export type Role = "admin" | "designer" | "game_server" | "read_only" | "support";

/** A season, or a game within one. */
export type ScopeType = "game" | "season";

/** Set an objective's progress outright. Needs a reason. */
export interface SetProgress {
  type: "set_progress";
  player_id: string;
  contract_instance_id: string;
  objective_id: string;
  current: number;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** Set a standing outright. Nothing spills over and no rank pays. */
export interface SetStanding {
  type: "set_standing";
  player_id: string;
  faction_id: string;
  standing: number;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** An item, or standing with a faction, that a player has too little of. */
export interface Shortfall {
  item_id?: string;
  faction_id?: string;
  current: number;
  needed: number;
}

/** The run behind one version of a season, and the games that share its worlds. */
export interface SimulationCatalog {
  season_id: string;
  context_version: number;
  world_set: string;
  worlds: number;
  game_ids: string[];
  description: string;
  slots: Record<string, string[]>;
  meta: Record<string, unknown>;
}

/** Something players earn experience in. */
export interface Skill {
  max_reward?: number | null;
  resets?: string | string[] | null;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** Take items, never below zero. */
export interface Spend {
  type: "spend";
  player_id: string;
  items: Record<string, number>;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason?: string | null;
}

/** Spent outside contracts after a session, if the balance is `above` this: an amount plus a share of the excess. The pack's own shops get at most `shop_percent` of the balance in a session. In a list of rules, each player follows one, and `share` is its weight. */
export interface Spending {
  /** By default, `0`. */
  amount?: number | Range;
  /** By default, `0.0`. */
  percent?: number;
  /** By default, `0`. */
  above?: number;
  /** By default, `100.0`. */
  chance_percent?: number;
  /** By default, `100.0`. */
  shop_percent?: number;
  /** By default, `1`. */
  share?: number;
}

/** Another faction's share of a change. A `limit` above its starting standing is a ceiling; one below, a floor. */
export interface Spillover {
  percent: number;
  limit?: number | null;
  meta?: unknown;
}

/** A player's standing with one faction. */
export interface Standing {
  faction_id: string;
  standing: number;
  rank: string | null;
}

/** A contract is active until it ends, in one of five ways. An ending is final. */
export type Status = "abandoned" | "active" | "completed" | "expired" | "failed" | "voided";

/** One result of a roll, which may roll other `tables`. With `pity: N` it is certain by the Nth roll. */
export interface TableEntry {
  /** By default, `1`. */
  weight?: number;
  pity?: number | Pity | null;
  tables?: string[];
  items?: Record<string, number | Variable>;
  skill_xp?: Record<string, number | Variable>;
  reputation?: Record<string, number | Variable>;
  meta?: unknown;
}

/** The player's nth roll on a reward table, and the positions of the entries that it gave. */
export interface TableRoll {
  table_id: string;
  roll: number;
  entries: number[];
  by_pity: boolean;
}

/** A contract that can be issued. With no objectives, the caller decides when it is complete. `parameters` are rolled with each offer, for its formulas, filters and texts. A `cooldown` follows a completion, and each ending in `cooldown_after`. */
export interface Template {
  board?: string | null;
  /** By default, `1`. */
  weight?: number;
  /** By default, `false`. */
  hidden?: boolean;
  available?: Window | null;
  requires?: Gate | null;
  requires_to_complete?: Gate | null;
  excludes?: string[];
  max_completions?: number | null;
  max_per_period?: number | null;
  cooldown?: string | null;
  time_limit?: string | null;
  objectives?: Record<string, Objective>;
  fail_on?: string | (string | Trigger)[] | Trigger;
  /** By default, `false`. */
  auto_complete?: boolean;
  reward?: TemplateReward;
  penalty?: Penalty | null;
  multiplier_percent?: Range | null;
  cost?: Cost | null;
  parameters?: Record<string, (string | number)[] | Range>;
  objectives_needed?: number | null;
  cooldown_after?: ("abandoned" | "expired" | "failed")[];
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
  formerly?: string[];
}

/** Every template, at one catalog version. Version 0 is the empty catalog of a new store. */
export interface TemplateCatalog {
  /** By default, `0`. */
  catalog_version?: number;
  templates?: OutcomeTemplate[];
}

/** How a player treats one template, in place of what their kind says. With 0 `errand_minutes`, they claim it. */
export interface TemplateHabit {
  take_percent?: number | null;
  success_percent?: number | null;
  errand_minutes?: number | null;
  speed_percent?: number | null;
}

/** A payout, one roll on each table that it lists, and the one option in `choose` that the player picks. */
export interface TemplateReward {
  tables?: string[];
  choose?: Record<string, Reward>;
  resets?: Prestige | null;
  items?: Record<string, number | Variable>;
  skill_xp?: Record<string, number | Variable>;
  reputation?: Record<string, number | Variable>;
  meta?: unknown;
}

/** The moment at which the clock stands still. */
export interface TestTime {
  now: string;
}

/** Met by a player who has `contributed` at least this much, and is within the `top_percent` if that is given. */
export interface Tier {
  /** By default, `1`. */
  contributed?: number;
  top_percent?: number | null;
  reward?: Reward;
  name?: string | Record<string, string> | null;
  description?: string | Record<string, string> | null;
  meta?: unknown;
}

/** When an item next regenerates or a standing next decays, and when it is reset. */
export interface Timer {
  next_tick_at?: string | null;
  resets_at?: string | null;
}

/** What a player token may do besides reading its player's boards. */
export type TokenScope = "play" | "read";

/** A player, and how much they gained. */
export interface TopEarner {
  player_id: string;
  amount: number;
}

/** The largest gain first. If the worker is far behind, entries from `uncounted_since` on may be left out. */
export interface TopList {
  items: TopEarner[];
  uncounted_since: string | null;
}

/** Why balances moved, in signed amounts. */
export interface Transfer {
  id: string;
  source_kind: string;
  source_id: string | null;
  items: Record<string, number>;
  skill_xp: Record<string, number>;
  external_items?: Record<string, number>;
  contract_instance_id?: string | null;
}

/** Matches events of one type, or one `ledger_event`, whose attributes pass every filter. */
export interface Trigger {
  event?: string | null;
  where?: Record<string, string | boolean | number | (string | boolean | number)[] | Match>;
  meta?: unknown;
  ledger_event?: "contract_completed" | "contract_failed" | "item_gained" | "item_spent" | "rank_reached" | null;
}

/** A contract that a player has in another system, and how far each objective has come. With `only_if_active`, it issues no contract, and corrects the progress of one that an earlier import issued. */
export interface Underway {
  template_id: string;
  progress?: Record<string, number>;
  /** By default, `false`. */
  only_if_active?: boolean;
}

/** A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again. */
export interface Undone {
  contract_instance_id: string;
  template_id: string;
  shortfall: GrantsView;
  ranks_unpaid: Record<string, string[]>;
}

/** Let a frozen player play again. Needs a reason. */
export interface Unfreeze {
  type: "unfreeze";
  player_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** One condition that does not hold. Under `any`, `needed` lists what each alternative lacks. */
export interface Unmet {
  kind: string;
  id: string | null;
  current: unknown;
  needed: unknown;
}

/** Any integer from `min` to `max`, each as likely, or what a `formula` makes of the template's parameters. */
export interface Variable {
  min?: number | null;
  max?: number | null;
  formula?: string | null;
}

/** One expectation, in words, and what was found. One that looks past the run's last day is `untested`. */
export interface Verdict {
  id: string;
  result: "failed" | "met" | "untested";
  expected: string;
  found: string;
  interval?: string;
  estimate?: Estimate | null;
}

/** End an active contract with no penalty, and return what was handed in. Needs a reason. */
export interface Void {
  type: "void";
  player_id: string;
  contract_instance_id: string;
  idempotency_key?: string | null;
  correlation_id?: string | null;
  reason: string;
}

/** A webhook, and how far behind it is. `lag_seconds` is the age of the oldest entry that waits. */
export interface WebhookView {
  id: string;
  url: string;
  deliveries_only: boolean;
  retry_seconds: number[];
  timeout_seconds: number;
  created_at: string;
  created_by: string;
  disabled: boolean;
  lag_entries: number;
  lag_seconds: number;
  dead: number;
  last_error: string | null;
  last_failed_at: string | null;
  inputs: boolean;
  last_succeeded_at: string | null;
}

/** Open from `from` up to but not including `until`. A time without an offset is in the pack's time zone. With `every`, a cron expression, it opens again and again between those times, `for` a duration. When it closes, its unfinished contracts are withdrawn without a penalty, unless `on_close` is `keep`. */
export interface Window {
  from?: string | null;
  until?: string | null;
  /** By default, `"withdraw"`. */
  on_close?: "keep" | "withdraw";
  meta?: unknown;
  every?: string | null;
  for?: string | null;
}

/** A method for each route. */
export class Operations extends Caller {
  /** Give up a contract, at the cost of its penalty. */
  abandon(
    playerId: string,
    contractInstanceId: string,
    options?: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Ended> {
    return this.command(
      {
        name: "abandon",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/abandon",
        idempotent: true,
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Answer as long as the process runs. */
  checkHealth(options?: CallOptions): Promise<Health> {
    return this.request({ name: "check_health", route: "GET /healthz", idempotent: true }, { ...options });
  }

  /** Answer if commands can be committed and read, and 503 if not. */
  checkReadiness(options?: CallOptions): Promise<Readiness> {
    return this.request({ name: "check_readiness", route: "GET /readyz", idempotent: true }, { ...options });
  }

  /** Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way. With only `board_id`, claim everything on that board that is open, free and needs no choice. */
  claim(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      template_id?: string | null | undefined;
      board_id?: string | null | undefined;
      /** By default, `1`. */
      quantity?: number | undefined;
      choice?: string | null | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Progressed> {
    return this.command(
      { name: "claim", route: "POST /v1/players/{player_id}/claims" },
      { ...options, player_id: playerId },
    );
  }

  /** Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now. */
  complete(
    playerId: string,
    contractInstanceId: string,
    options?: {
      idempotency_key?: string | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      multiplier_percent?: number | null | undefined;
      choice?: string | null | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Completed> {
    return this.command(
      {
        name: "complete",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/complete",
        idempotent: true,
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Move balances and counters by signed amounts, even those of a frozen player. Needs a reason. */
  correct(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      items?: Record<string, number> | undefined;
      skill_xp?: Record<string, number> | undefined;
      counters?: Record<string, number> | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "correct", route: "POST /v1/players/{player_id}/corrections" },
      { ...options, player_id: playerId },
    );
  }

  /** Make a named key. Its secret is in this reply and nowhere else. */
  createKey(
    options: {
      name: string;
      role: Role;
    } & CallOptions,
  ): Promise<NewKey> {
    return this.request({ name: "create_key", route: "POST /v1/keys" }, { ...options });
  }

  /** Start sending journal entries to a URL. The reply has the only copy of the signing secret. */
  createWebhook(
    options: {
      url: string;
      /** By default, `"now"`. */
      start?: "beginning" | "now" | undefined;
      /** By default, `false`. */
      deliveries_only?: boolean | undefined;
      /** By default, `[1,5,30,120,600,1800,7200,18000,36000,86400,86400]`. */
      retry_seconds?: number[] | undefined;
      /** By default, `15`. */
      timeout_seconds?: number | undefined;
      /** By default, `false`. */
      inputs?: boolean | undefined;
    } & CallOptions,
  ): Promise<CreatedWebhook> {
    return this.request({ name: "create_webhook", route: "POST /v1/webhooks" }, { ...options });
  }

  /** Delete a webhook, with its waiting and dead messages. */
  deleteWebhook(webhookId: string, options?: CallOptions): Promise<void> {
    return this.request(
      { name: "delete_webhook", route: "DELETE /v1/webhooks/{webhook_id}", reply: "nothing" },
      { ...options, webhook_id: webhookId },
    );
  }

  /** List what changed between two versions. */
  diffVersions(
    options: {
      old: number;
      /** A pack version. By default, the one in force. */
      "new"?: number | null | undefined;
    } & CallOptions,
  ): Promise<Difference[]> {
    return this.request(
      { name: "diff_versions", route: "GET /v1/pack/diff", idempotent: true, query: ["old", "new"] },
      { ...options },
    );
  }

  /** List what can be asked of a scope. */
  discoverOutcomes(
    scopeId: string,
    options?: {
      /** A version to pin. By default, the latest. */
      context_version?: number | null | undefined;
    } & CallOptions,
  ): Promise<Discovery> {
    return this.request(
      {
        name: "discover_outcomes",
        route: "GET /v1/outcomes/contexts/{scope_id}/outcomes",
        idempotent: true,
        query: ["context_version"],
      },
      { ...options, scope_id: scopeId },
    );
  }

  /** Download a scope as CSV or Parquet. */
  downloadContext(
    scopeId: string,
    options?: {
      format?: "csv" | "parquet" | undefined;
      /** Repeat it for each outcome. By default, all. */
      outcome_id?: string[] | undefined;
      /** A version to pin. By default, the latest. */
      context_version?: number | null | undefined;
    } & CallOptions,
  ): Promise<Uint8Array> {
    return this.request(
      {
        name: "download_context",
        route: "GET /v1/outcomes/contexts/{scope_id}/export",
        idempotent: true,
        query: ["format", "outcome_id", "context_version"],
        reply: "bytes",
      },
      { ...options, scope_id: scopeId },
    );
  }

  /** Delete everything about a player, for good. Their id cannot be used until it is restarted. */
  erasePlayer(
    playerId: string,
    options?: {
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Erased> {
    return this.request(
      { name: "erase_player", route: "POST /v1/players/{player_id}/erase" },
      { ...options, player_id: playerId },
    );
  }

  /** Report events, which advance objectives in the order of their times, or else in the order given. */
  events(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      events: Event[];
      facts?: Record<string, string | boolean | number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<EventsReceipt> {
    return this.command(
      { name: "events", route: "POST /v1/players/{player_id}/events" },
      { ...options, player_id: playerId },
    );
  }

  /** Download everything that is stored about a player. */
  exportPlayer(playerId: string, options?: CallOptions): Promise<Record<string, unknown>> {
    return this.request(
      { name: "export_player", route: "GET /v1/players/{player_id}/export", idempotent: true },
      { ...options, player_id: playerId },
    );
  }

  /** Fail a contract, at the cost of its penalty. */
  fail(
    playerId: string,
    contractInstanceId: string,
    options?: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Ended> {
    return this.command(
      { name: "fail", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/fail", idempotent: true },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Complete and pay an active contract, whatever its objectives say. Needs a reason. */
  forceComplete(
    playerId: string,
    contractInstanceId: string,
    options: {
      idempotency_key?: string | undefined;
      choice?: string | null | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Completed> {
    return this.command(
      { name: "force_complete", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/force-complete" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Stop a player's play. Support can still correct them. Needs a reason. */
  freeze(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Freezing> {
    return this.command(
      { name: "freeze", route: "POST /v1/players/{player_id}/freeze" },
      { ...options, player_id: playerId },
    );
  }

  /** Give items, experience or reputation. */
  grant(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      items?: Record<string, number> | undefined;
      skill_xp?: Record<string, number> | undefined;
      reputation?: Record<string, number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "grant", route: "POST /v1/players/{player_id}/grants" },
      { ...options, player_id: playerId },
    );
  }

  /** Spend items on a hand-in objective: `amount` of them, or all that it still needs. */
  handIn(
    playerId: string,
    contractInstanceId: string,
    options: {
      idempotency_key?: string | undefined;
      objective_id: string;
      amount?: number | null | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Progressed> {
    return this.command(
      { name: "hand_in", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/hand-in" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played. It replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity. `period_completions` says how many of the completions were in the present period of their board. */
  import(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      items?: Record<string, number> | undefined;
      skill_xp?: Record<string, number> | undefined;
      standings?: Record<string, number> | undefined;
      completions?: Record<string, number> | string[] | undefined;
      paid_ranks?: Record<string, string[]> | undefined;
      active_contracts?: Underway[] | undefined;
      /** By default, `false`. */
      merge?: boolean | undefined;
      counters?: Record<string, number | (string | boolean | number)[]> | undefined;
      pity?: Record<string, number> | undefined;
      period_completions?: Record<string, number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "import", route: "POST /v1/players/{player_id}/import" },
      { ...options, player_id: playerId },
    );
  }

  /** Issue a contract. Without a template, the generator picks among the board's offers. */
  issue(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      template_id?: string | null | undefined;
      board_id?: string | null | undefined;
      seed_bucket?: string | null | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      multiplier_percent?: number | null | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Issued> {
    return this.command(
      { name: "issue", route: "POST /v1/players/{player_id}/contracts" },
      { ...options, player_id: playerId },
    );
  }

  /** List every stored version, with its size. */
  listContextVersions(
    options?: {
      season_id?: string | undefined;
    } & CallOptions,
  ): Promise<Manifest[]> {
    return this.request(
      { name: "list_context_versions", route: "GET /v1/outcomes/versions", idempotent: true, query: ["season_id"] },
      { ...options },
    );
  }

  /** List a player's contracts in the order of issue. */
  listContracts(
    playerId: string,
    options?: {
      status?: Status | null | undefined;
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PageInstance> {
    return this.request(
      {
        name: "list_contracts",
        route: "GET /v1/players/{player_id}/contracts",
        idempotent: true,
        query: ["status", "cursor", "limit"],
      },
      { ...options, player_id: playerId },
    );
  }

  /** List the messages that used up their attempts. */
  listDeadMessages(
    webhookId: string,
    options?: {
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PageDeadMessage> {
    return this.request(
      {
        name: "list_dead_messages",
        route: "GET /v1/webhooks/{webhook_id}/dead",
        idempotent: true,
        query: ["cursor", "limit"],
      },
      { ...options, webhook_id: webhookId },
    );
  }

  /** List every change to a player's standings, with its cause. */
  listDeltas(
    playerId: string,
    options?: {
      faction_id?: string | undefined;
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PageDelta> {
    return this.request(
      {
        name: "list_deltas",
        route: "GET /v1/players/{player_id}/reputation",
        idempotent: true,
        query: ["faction_id", "cursor", "limit"],
      },
      { ...options, player_id: playerId },
    );
  }

  /** List the pack's goals, each in its present period. */
  listGoals(options?: CallOptions): Promise<GoalView[]> {
    return this.request({ name: "list_goals", route: "GET /v1/goals", idempotent: true }, { ...options });
  }

  /** List a player's journal. Under a filter a page may be short or empty: go on until `next_cursor` is null. */
  listJournal(
    playerId: string,
    options?: {
      /** Entries from this time on. */
      since?: string | undefined;
      /** Entries before this time. */
      until?: string | undefined;
      /** Any of abandon, claim, complete, correct, events, expire, fail, force_complete, freeze, goal_reward, grant, hand_in, import, issue, mass_grant, register, rename, reputation, reroll, restart, reterm, reverse, reverse_mass_grant, set_progress, set_standing, settle, spend, time, unfreeze, void. */
      kind?: string[] | undefined;
      /** Entries that touch a contract of this template. */
      template_id?: string | undefined;
      correlation_id?: string | undefined;
      order?: "oldest_first" | "newest_first" | undefined;
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PageJournalEntry> {
    return this.request(
      {
        name: "list_journal",
        route: "GET /v1/players/{player_id}/journal",
        idempotent: true,
        query: ["since", "until", "kind", "template_id", "correlation_id", "order", "cursor", "limit"],
      },
      { ...options, player_id: playerId },
    );
  }

  /** List every named key, oldest first. */
  listKeys(options?: CallOptions): Promise<ApiKey[]> {
    return this.request({ name: "list_keys", route: "GET /v1/keys", idempotent: true }, { ...options });
  }

  /** List the mass grants with their progress, latest first. */
  listMassGrants(
    options?: {
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
    } & CallOptions,
  ): Promise<PageMassGrantView> {
    return this.request(
      { name: "list_mass_grants", route: "GET /v1/grants", idempotent: true, query: ["cursor"] },
      { ...options },
    );
  }

  /** Read the catalog of outcome templates. */
  listOutcomeTemplates(options?: CallOptions): Promise<TemplateCatalog> {
    return this.request(
      { name: "list_outcome_templates", route: "GET /v1/outcomes/templates", idempotent: true },
      { ...options },
    );
  }

  /** List what a contract paid: one outcome if it was completed, and otherwise none. */
  listOutcomes(playerId: string, contractInstanceId: string, options?: CallOptions): Promise<PageOutcome> {
    return this.request(
      {
        name: "list_outcomes",
        route: "GET /v1/players/{player_id}/contracts/{contract_instance_id}/outcomes",
        idempotent: true,
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** List every version, oldest first. */
  listPackVersions(options?: CallOptions): Promise<PackVersion[]> {
    return this.request(
      { name: "list_pack_versions", route: "GET /v1/pack/versions", idempotent: true },
      { ...options },
    );
  }

  /** List the paused templates. */
  listPauses(options?: CallOptions): Promise<Pause[]> {
    return this.request({ name: "list_pauses", route: "GET /v1/pauses", idempotent: true }, { ...options });
  }

  /** List the goals that have started, with this player's group, contribution and tier in each. */
  listPlayerGoals(playerId: string, options?: CallOptions): Promise<PlayerGoal[]> {
    return this.request(
      { name: "list_player_goals", route: "GET /v1/players/{player_id}/goals", idempotent: true },
      { ...options, player_id: playerId },
    );
  }

  /** List every player, in the order of their keys. */
  listPlayers(
    options?: {
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PagePlayerSummary> {
    return this.request(
      { name: "list_players", route: "GET /v1/players", idempotent: true, query: ["cursor", "limit"] },
      { ...options },
    );
  }

  /** List a player's journal in words, with each number linked to its cause. */
  listStory(
    playerId: string,
    options?: {
      /** Entries from this time on. */
      since?: string | undefined;
      /** Entries before this time. */
      until?: string | undefined;
      /** Any of abandon, claim, complete, correct, events, expire, fail, force_complete, freeze, goal_reward, grant, hand_in, import, issue, mass_grant, register, rename, reputation, reroll, restart, reterm, reverse, reverse_mass_grant, set_progress, set_standing, settle, spend, time, unfreeze, void. */
      kind?: string[] | undefined;
      /** Entries that touch a contract of this template. */
      template_id?: string | undefined;
      correlation_id?: string | undefined;
      order?: "oldest_first" | "newest_first" | undefined;
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<PageChapter> {
    return this.request(
      {
        name: "list_story",
        route: "GET /v1/players/{player_id}/story",
        idempotent: true,
        query: ["since", "until", "kind", "template_id", "correlation_id", "order", "cursor", "limit"],
      },
      { ...options, player_id: playerId },
    );
  }

  /** List who gained the most of an item. A reversed contract counts for nothing. */
  listTopEarners(
    options: {
      /** The item that was gained. */
      item_id: string;
      /** Only what contracts of this template paid. */
      template_id?: string | undefined;
      /** Entries from this time on. */
      since?: string | undefined;
      /** Entries before this time. */
      until?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<TopList> {
    return this.request(
      {
        name: "list_top_earners",
        route: "GET /v1/top",
        idempotent: true,
        query: ["item_id", "template_id", "since", "until", "limit"],
      },
      { ...options },
    );
  }

  /** List the webhooks, with how far behind each is. */
  listWebhooks(options?: CallOptions): Promise<PageWebhookView> {
    return this.request({ name: "list_webhooks", route: "GET /v1/webhooks", idempotent: true }, { ...options });
  }

  /** Mint a short-lived token. With it a game client can read this player's boards, and do what its scopes add. */
  mintToken(
    playerId: string,
    options?: {
      /** By default, `900`. */
      ttl_seconds?: number | undefined;
      scopes?: TokenScope[] | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      /** By default, `20`. */
      requests_per_second?: number | undefined;
    } & CallOptions,
  ): Promise<PlayerToken> {
    return this.request(
      { name: "mint_token", route: "POST /v1/players/{player_id}/tokens", idempotent: true },
      { ...options, player_id: playerId },
    );
  }

  /** Stop issuing a template at once, and hold the payouts of its active contracts. */
  pauseTemplate(
    templateId: string,
    options?: {
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Pausing> {
    return this.request(
      { name: "pause_template", route: "POST /v1/templates/{template_id}/pause" },
      { ...options, template_id: templateId },
    );
  }

  /** Get the receipt or refusal that a command would get now. Nothing is applied. */
  previewCommand(
    options: {
      command:
        | Register
        | Issue
        | Complete
        | Claim
        | Abandon
        | Fail
        | HandIn
        | Report
        | Reroll
        | ChangeReputation
        | SetStanding
        | Grant
        | Spend
        | Reverse
        | Void
        | Reterm
        | SetProgress
        | ForceComplete
        | Correct
        | Freeze
        | Unfreeze
        | Import
        | Restart;
    } & CallOptions,
  ): Promise<unknown> {
    return this.request({ name: "preview_command", route: "POST /v1/preview", idempotent: true }, { ...options });
  }

  /** Delete old versions, and list them. */
  pruneContexts(
    options: {
      keep: number;
      season_id?: string | null | undefined;
      /** By default, `false`. */
      dry_run?: boolean | undefined;
    } & CallOptions,
  ): Promise<Manifest[]> {
    return this.request({ name: "prune_contexts", route: "POST /v1/outcomes/prune" }, { ...options });
  }

  /** Check a pack, sent as YAML or JSON, test its expectations and its effects on players, and put it in force. Contracts already issued keep their terms. */
  publishPack(
    file: BodyInit,
    options?: {
      reason?: string | undefined;
      /** Publish even if it is unsafe or expectations fail. The audit log records it. */
      force?: boolean | undefined;
      /** The ETag of the version that this was made from. */
      if_match?: string | undefined;
    } & CallOptions,
  ): Promise<PublishReceipt> {
    return this.request(
      {
        name: "publish_pack",
        route: "POST /v1/pack",
        idempotent: true,
        query: ["reason", "force"],
        headers: ["if_match"],
      },
      { ...options },
      file,
    );
  }

  /** Ask `gameContext` and `seasonContext` in GraphQL. Needs the graphql extra. */
  queryGraphql(
    options: {
      query: string;
      variables?: Record<string, unknown> | null | undefined;
      operationname?: string | null | undefined;
    } & CallOptions,
  ): Promise<Record<string, unknown>> {
    return this.request(
      { name: "query_graphql", route: "POST /v1/outcomes/graphql", idempotent: true },
      { ...options },
    );
  }

  /** Evaluate an expression in every world, or in those where `given` holds. */
  queryOutcomes(
    options: {
      scope_id: string;
      expression: string;
      given?: string | null | undefined;
      context_version?: number | null | undefined;
      /** By default, `[0.05,0.25,0.5,0.75,0.95]`. */
      quantiles?: number[] | undefined;
      /** By default, `20`. */
      bins?: number | undefined;
    } & CallOptions,
  ): Promise<Answer> {
    return this.request({ name: "query_outcomes", route: "POST /v1/outcomes/query", idempotent: true }, { ...options });
  }

  /** Read a board as one player sees it: offers, locked templates and active contracts. */
  readBoard(
    playerId: string,
    boardId: string,
    options?: {
      /** What the game knows, as `level:23`. */
      fact?: string[] | undefined;
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
    } & CallOptions,
  ): Promise<BoardView> {
    return this.request(
      {
        name: "read_board",
        route: "GET /v1/players/{player_id}/boards/{board_id}",
        idempotent: true,
        query: ["fact", "cursor", "limit"],
      },
      { ...options, player_id: playerId, board_id: boardId },
    );
  }

  /** Read a scope's values, a page of worlds at a time. */
  readContext(
    scopeId: string,
    options?: {
      /** Repeat it for each outcome. By default, all. */
      outcome_id?: string[] | undefined;
      /** A version to pin. By default, the latest. */
      context_version?: number | null | undefined;
      /** The first world to return, counted from 0. */
      offset?: number | undefined;
      /** How many worlds to return. By default, up to 1,000. */
      limit?: number | null | undefined;
    } & CallOptions,
  ): Promise<ContextPage> {
    return this.request(
      {
        name: "read_context",
        route: "GET /v1/outcomes/contexts/{scope_id}",
        idempotent: true,
        query: ["outcome_id", "context_version", "offset", "limit"],
      },
      { ...options, scope_id: scopeId },
    );
  }

  /** Read several seasons and games at once. Absent scopes are left out. */
  readContexts(
    options: {
      scope_id: string[];
      /** Repeat it for each outcome. By default, all. */
      outcome_id?: string[] | undefined;
      /** A version to pin. By default, the latest. */
      context_version?: number | null | undefined;
      /** The first world to return, counted from 0. */
      offset?: number | undefined;
      /** How many worlds to return. By default, up to 1,000. */
      limit?: number | null | undefined;
    } & CallOptions,
  ): Promise<ContextPage[]> {
    return this.request(
      {
        name: "read_contexts",
        route: "GET /v1/outcomes/contexts",
        idempotent: true,
        query: ["scope_id", "outcome_id", "context_version", "offset", "limit"],
      },
      { ...options },
    );
  }

  /** Read one contract. */
  readContract(playerId: string, contractInstanceId: string, options?: CallOptions): Promise<Instance> {
    return this.request(
      {
        name: "read_contract",
        route: "GET /v1/players/{player_id}/contracts/{contract_instance_id}",
        idempotent: true,
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Read every player's journal entries as one stream. */
  readFeed(
    options?: {
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      /** The most items to return. */
      limit?: number | undefined;
      /** How many seconds to wait for a first entry. */
      wait?: number | undefined;
      /** Where to begin when there is no cursor. */
      start?: "beginning" | "now" | undefined;
      /** Leave out entries that move no external items. */
      deliveries_only?: boolean | undefined;
      /** Include what each command was given, such as facts. */
      inputs?: boolean | undefined;
    } & CallOptions,
  ): Promise<FeedPage> {
    return this.request(
      {
        name: "read_feed",
        route: "GET /v1/feed",
        idempotent: true,
        query: ["cursor", "limit", "wait", "start", "deliveries_only", "inputs"],
      },
      { ...options },
    );
  }

  /** Read a goal's status, total and leaders. */
  readGoal(
    goalId: string,
    options?: {
      /** A value of the `group_by` fact. */
      group?: string | undefined;
      /** Read the period that holds this time. By default, now. */
      at?: string | null | undefined;
      /** How many leaders or groups to list. */
      leaders?: number | undefined;
    } & CallOptions,
  ): Promise<GoalView> {
    return this.request(
      { name: "read_goal", route: "GET /v1/goals/{goal_id}", idempotent: true, query: ["group", "at", "leaders"] },
      { ...options, goal_id: goalId },
    );
  }

  /** Read a mass grant's progress. */
  readMassGrant(key: string, options?: CallOptions): Promise<MassGrantView> {
    return this.request(
      { name: "read_mass_grant", route: "GET /v1/grants/{key}", idempotent: true },
      { ...options, key: key },
    );
  }

  /** Read Prometheus metrics. Counters cover this server's workers, and gauges the whole database. */
  readMetrics(options?: CallOptions): Promise<string> {
    return this.request(
      { name: "read_metrics", route: "GET /metrics", idempotent: true, reply: "text" },
      { ...options },
    );
  }

  /** Read the odds of a reward table, with pity and nested tables. */
  readOdds(tableId: string, options?: CallOptions): Promise<Odds[]> {
    return this.request(
      { name: "read_odds", route: "GET /v1/pack/odds/{table_id}", idempotent: true },
      { ...options, table_id: tableId },
    );
  }

  /** Read one outcome template. */
  readOutcomeTemplate(outcomeIdTemplate: string, options?: CallOptions): Promise<OutcomeTemplate> {
    return this.request(
      { name: "read_outcome_template", route: "GET /v1/outcomes/templates/{outcome_id_template}", idempotent: true },
      { ...options, outcome_id_template: outcomeIdTemplate },
    );
  }

  /** Read the pack. Its `based_on` and the ETag name this version, so an edit of it cannot overwrite a later one. */
  readPack(
    options?: {
      /** A pack version. By default, the one in force. */
      version?: number | null | undefined;
    } & CallOptions,
  ): Promise<CurrentPack> {
    return this.request(
      { name: "read_pack", route: "GET /v1/pack", idempotent: true, query: ["version"] },
      { ...options },
    );
  }

  /** Read the JSON Schema of a pack file. */
  readPackSchema(options?: CallOptions): Promise<Record<string, unknown>> {
    return this.request({ name: "read_pack_schema", route: "GET /v1/pack/schema", idempotent: true }, { ...options });
  }

  /** Read a player's balances, standings and active contracts. */
  readPlayer(playerId: string, options?: CallOptions): Promise<PlayerView> {
    return this.request(
      { name: "read_player", route: "GET /v1/players/{player_id}", idempotent: true },
      { ...options, player_id: playerId },
    );
  }

  /** Read all that a player's screen draws: boards, progress, locked rewards, balances, ranks, counters, goals. */
  readQuestLog(
    playerId: string,
    options?: {
      /** The language of names and descriptions, such as `pt-BR`. */
      locale?: string | undefined;
      /** What the game knows, as `level:23`. */
      fact?: string[] | undefined;
    } & CallOptions,
  ): Promise<QuestLog> {
    return this.request(
      {
        name: "read_quest_log",
        route: "GET /v1/players/{player_id}/quest-log",
        idempotent: true,
        query: ["locale", "fact"],
      },
      { ...options, player_id: playerId },
    );
  }

  /** Read the simulation catalog of a season. */
  readSimulation(
    seasonId: string,
    options?: {
      /** A version to pin. By default, the latest. */
      context_version?: number | null | undefined;
    } & CallOptions,
  ): Promise<SimulationCatalog> {
    return this.request(
      {
        name: "read_simulation",
        route: "GET /v1/outcomes/seasons/{season_id}/simulation",
        idempotent: true,
        query: ["context_version"],
      },
      { ...options, season_id: seasonId },
    );
  }

  /** Read a player's standing and rank with one faction. */
  readStanding(playerId: string, factionId: string, options?: CallOptions): Promise<Standing> {
    return this.request(
      { name: "read_standing", route: "GET /v1/players/{player_id}/standings/{faction_id}", idempotent: true },
      { ...options, player_id: playerId, faction_id: factionId },
    );
  }

  /** Read one webhook. */
  readWebhook(webhookId: string, options?: CallOptions): Promise<WebhookView> {
    return this.request(
      { name: "read_webhook", route: "GET /v1/webhooks/{webhook_id}", idempotent: true },
      { ...options, webhook_id: webhookId },
    );
  }

  /** Register a player. Repeating it changes nothing. */
  register(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<PlayerView> {
    return this.command(
      { name: "register", route: "PUT /v1/players/{player_id}", idempotent: true },
      { ...options, player_id: playerId },
    );
  }

  /** Void, re-term or reverse a template's contracts, a few thousand a call. Totals are those of this call. */
  repairContracts(
    options: {
      /** The `next_cursor` of the page before. */
      cursor?: string | undefined;
      template_id: string;
      pack_versions: number[];
      active?: "reterm" | "void" | null | undefined;
      /** By default, `false`. */
      reverse?: boolean | undefined;
      /** By default, `false`. */
      dry_run?: boolean | undefined;
      reason?: string | null | undefined;
      correlation_id?: string | null | undefined;
      since?: string | null | undefined;
      until?: string | null | undefined;
      player_ids?: string[] | null | undefined;
    } & CallOptions,
  ): Promise<RepairStep> {
    return this.request({ name: "repair_contracts", route: "POST /v1/repairs", query: ["cursor"] }, { ...options });
  }

  /** Replace the catalog of outcome templates. */
  replaceOutcomeTemplates(
    options: {
      templates: OutcomeTemplate[];
      catalog_version?: number | null | undefined;
    } & CallOptions,
  ): Promise<TemplateCatalog> {
    return this.request({ name: "replace_outcome_templates", route: "PUT /v1/outcomes/templates" }, { ...options });
  }

  /** Send dead messages again. */
  replayDeadMessages(
    webhookId: string,
    options?: {
      positions?: number[] | null | undefined;
    } & CallOptions,
  ): Promise<Replayed> {
    return this.request(
      { name: "replay_dead_messages", route: "POST /v1/webhooks/{webhook_id}/replay" },
      { ...options, webhook_id: webhookId },
    );
  }

  /** Move a standing by a signed amount, with spillover, caps and rank rewards. */
  reputation(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      faction_id: string;
      amount: number;
      /** By default, `"manual"`. */
      source_kind?: string | undefined;
      source_id?: string | null | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "reputation", route: "POST /v1/players/{player_id}/reputation" },
      { ...options, player_id: playerId },
    );
  }

  /** Redraw a board's untaken offers, or only the one named. */
  reroll(
    playerId: string,
    boardId: string,
    options?: {
      idempotency_key?: string | undefined;
      template_id?: string | null | undefined;
      facts?: Record<string, string | boolean | number> | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Rerolled> {
    return this.command(
      { name: "reroll", route: "POST /v1/players/{player_id}/boards/{board_id}/reroll" },
      { ...options, player_id: playerId, board_id: boardId },
    );
  }

  /** Let an erased player start afresh under the same id. Repeating it changes nothing. */
  restart(
    playerId: string,
    options?: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<PlayerView> {
    return this.command(
      { name: "restart", route: "POST /v1/players/{player_id}/restart" },
      { ...options, player_id: playerId },
    );
  }

  /** Issue and pay a paused template again. */
  resumeTemplate(
    templateId: string,
    options?: {
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Pausing> {
    return this.request(
      { name: "resume_template", route: "POST /v1/templates/{template_id}/resume" },
      { ...options, template_id: templateId },
    );
  }

  /** Enable a webhook, and retry its waiting messages now. */
  resumeWebhook(webhookId: string, options?: CallOptions): Promise<WebhookView> {
    return this.request(
      { name: "resume_webhook", route: "POST /v1/webhooks/{webhook_id}/resume" },
      { ...options, webhook_id: webhookId },
    );
  }

  /** Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason. */
  reterm(
    playerId: string,
    contractInstanceId: string,
    options: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Adjusted> {
    return this.command(
      { name: "reterm", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reterm" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Take back a finished contract's payout or penalty, once. What was already spent is reported as a shortfall. */
  reverse(
    playerId: string,
    contractInstanceId: string,
    options?: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Reversal> {
    return this.command(
      {
        name: "reverse",
        route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reverse",
        idempotent: true,
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }

  /** Stop a mass grant, and queue taking back what players still hold of it. */
  reverseMassGrant(
    key: string,
    options?: {
      reason?: string | null | undefined;
      /** By default, `false`. */
      dry_run?: boolean | undefined;
    } & CallOptions,
  ): Promise<MassGrantView> {
    return this.request(
      { name: "reverse_mass_grant", route: "POST /v1/grants/{key}/reverse" },
      { ...options, key: key },
    );
  }

  /** Check a pack, sent as YAML or JSON, and list how it differs from the one in force and what that does. */
  reviewPack(file: BodyInit, options?: CallOptions): Promise<Review> {
    return this.request({ name: "review_pack", route: "POST /v1/pack/diff", idempotent: true }, { ...options }, file);
  }

  /** Revoke a key and the player tokens that it minted. Its name stays taken. */
  revokeKey(name: string, options?: CallOptions): Promise<ApiKey> {
    return this.request({ name: "revoke_key", route: "DELETE /v1/keys/{name}" }, { ...options, name: name });
  }

  /** Publish an earlier version's content as a new version. */
  rollbackPack(
    options?: {
      /** By default, `false`. */
      force?: boolean | undefined;
      /** The ETag of the version that this was made from. */
      if_match?: string | undefined;
      version?: number | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<PublishReceipt> {
    return this.request(
      { name: "rollback_pack", route: "POST /v1/pack/rollback", headers: ["if_match"] },
      { ...options },
    );
  }

  /** Make a new signing secret. For a day, requests carry the old one's signature too. */
  rotateWebhookSecret(webhookId: string, options?: CallOptions): Promise<CreatedWebhook> {
    return this.request(
      { name: "rotate_webhook_secret", route: "POST /v1/webhooks/{webhook_id}/rotate-secret" },
      { ...options, webhook_id: webhookId },
    );
  }

  /** Set an objective's progress outright. Needs a reason. */
  setProgress(
    playerId: string,
    contractInstanceId: string,
    objectiveId: string,
    options: {
      idempotency_key?: string | undefined;
      current: number;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Adjusted> {
    return this.command(
      {
        name: "set_progress",
        route: "PUT /v1/players/{player_id}/contracts/{contract_instance_id}/objectives/{objective_id}",
      },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId, objective_id: objectiveId },
    );
  }

  /** Set a standing outright. Nothing spills over and no rank pays. */
  setStanding(
    playerId: string,
    factionId: string,
    options: {
      idempotency_key?: string | undefined;
      standing: number;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "set_standing", route: "PUT /v1/players/{player_id}/standings/{faction_id}" },
      { ...options, player_id: playerId, faction_id: factionId },
    );
  }

  /** Set the time for every process on this database. Exists only under --test-clock. */
  setTestClock(
    options: {
      now: string;
    } & CallOptions,
  ): Promise<TestTime> {
    return this.request({ name: "set_test_clock", route: "POST /v1/test/clock" }, { ...options });
  }

  /** Take items, never below zero. */
  spend(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      items: Record<string, number>;
      correlation_id?: string | null | undefined;
      reason?: string | null | undefined;
    } & CallOptions,
  ): Promise<Receipt> {
    return this.command(
      { name: "spend", route: "POST /v1/players/{player_id}/spends" },
      { ...options, player_id: playerId },
    );
  }

  /** Queue a grant to everyone or to a list of players. The worker pays each once. */
  startMassGrant(
    options: {
      key: string;
      items: Record<string, number>;
      reason?: string | null | undefined;
      /** By default, `false`. */
      all_players?: boolean | undefined;
      player_ids?: string[] | null | undefined;
      /** By default, `false`. */
      dry_run?: boolean | undefined;
    } & CallOptions,
  ): Promise<MassGrantView> {
    return this.request({ name: "start_mass_grant", route: "POST /v1/grants" }, { ...options });
  }

  /** Let a frozen player play again. Needs a reason. */
  unfreeze(
    playerId: string,
    options: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Freezing> {
    return this.command(
      { name: "unfreeze", route: "POST /v1/players/{player_id}/unfreeze" },
      { ...options, player_id: playerId },
    );
  }

  /** Publish the body (CSV, .xlsx or Parquet) as a scope's next version. With `season_id`, the scope is a game. To join several files with the same columns, such as the chains of a Stan fit, send them as a multipart form. */
  uploadContext(
    scopeId: string,
    file: BodyInit,
    options?: {
      season_id?: string | undefined;
      /** A column that is not an outcome. May be repeated. */
      ignore?: string[] | undefined;
      /** Needed only if a CSV does not show it. */
      decimal_mark?: "." | "," | null | undefined;
      /** The encoding of a CSV, such as cp1252 or utf-16. */
      encoding?: string | undefined;
      /** Needed only if a workbook has several tables. */
      sheet?: string | undefined;
    } & CallOptions,
  ): Promise<Manifest> {
    return this.request(
      {
        name: "upload_context",
        route: "POST /v1/outcomes/contexts/{scope_id}",
        query: ["season_id", "ignore", "decimal_mark", "encoding", "sheet"],
      },
      { ...options, scope_id: scopeId },
      file,
    );
  }

  /** End an active contract with no penalty, and return what was handed in. Needs a reason. */
  void(
    playerId: string,
    contractInstanceId: string,
    options: {
      idempotency_key?: string | undefined;
      correlation_id?: string | null | undefined;
      reason: string;
    } & CallOptions,
  ): Promise<Ended> {
    return this.command(
      { name: "void", route: "POST /v1/players/{player_id}/contracts/{contract_instance_id}/void" },
      { ...options, player_id: playerId, contract_instance_id: contractInstanceId },
    );
  }
}
