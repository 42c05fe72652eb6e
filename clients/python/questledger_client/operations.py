# Generated from the OpenAPI document by `make clients`. Do not edit.
# ruff: noqa: E501, RUF100
"""A method for each route."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from questledger_client import models
from questledger_client.blocking import BlockingCaller, blocking
from questledger_client.caller import Caller


class AsyncOperations(Caller):
    """The routes, for `AsyncClient`."""

    async def abandon(
        self,
        player_id: str,
        contract_instance_id: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Ended:
        """Give up a contract, at the cost of its penalty."""
        return models.Ended(
            await self._command(
                "abandon",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/abandon",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
                idempotent=True,
            )
        )

    async def check_health(self) -> models.Health:
        """Answer as long as the process runs."""
        return await self._request("check_health", "GET /healthz", models.Health, {}, idempotent=True)

    async def check_readiness(self) -> models.Readiness:
        """Answer if commands can be committed and read, and 503 if not."""
        return await self._request("check_readiness", "GET /readyz", models.Readiness, {}, idempotent=True)

    async def claim(
        self,
        player_id: str,
        template_id: str | None = None,
        *,
        idempotency_key: str | None = None,
        board_id: str | None = None,
        quantity: int | None = None,
        choice: str | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Progressed:
        """Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way.
        With only `board_id`, claim everything on that board that is open, free and needs no choice."""
        return models.Progressed(
            await self._command(
                "claim",
                "POST /v1/players/{player_id}/claims",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "template_id": template_id,
                    "board_id": board_id,
                    "quantity": quantity,
                    "choice": choice,
                    "facts": facts,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def complete(
        self,
        player_id: str,
        contract_instance_id: str,
        facts: Mapping[str, str | bool | int | float] | None = None,
        *,
        idempotency_key: str | None = None,
        multiplier_percent: int | None = None,
        choice: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Completed:
        """Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now."""
        return models.Completed(
            await self._command(
                "complete",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/complete",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "facts": facts,
                    "multiplier_percent": multiplier_percent,
                    "choice": choice,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
                idempotent=True,
            )
        )

    async def correct(
        self,
        player_id: str,
        reason: str,
        *,
        idempotency_key: str | None = None,
        items: Mapping[str, int] | None = None,
        skill_xp: Mapping[str, int] | None = None,
        counters: Mapping[str, int] | None = None,
        correlation_id: str | None = None,
    ) -> models.Receipt:
        """Move balances and counters by signed amounts, even those of a frozen player. Needs a reason."""
        return models.Receipt(
            await self._command(
                "correct",
                "POST /v1/players/{player_id}/corrections",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "items": items,
                    "skill_xp": skill_xp,
                    "counters": counters,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def create_key(
        self, name: str, role: Literal["admin", "designer", "game_server", "read_only", "support"]
    ) -> models.NewKey:
        """Make a named key. Its secret is in this reply and nowhere else."""
        return await self._request("create_key", "POST /v1/keys", models.NewKey, {"name": name, "role": role})

    async def create_webhook(
        self,
        url: str,
        *,
        start: Literal["beginning", "now"] | None = None,
        deliveries_only: bool | None = None,
        retry_seconds: list[float] | None = None,
        timeout_seconds: float | None = None,
        inputs: bool | None = None,
    ) -> models.CreatedWebhook:
        """Start sending journal entries to a URL. The reply has the only copy of the signing secret."""
        return await self._request(
            "create_webhook",
            "POST /v1/webhooks",
            models.CreatedWebhook,
            {
                "url": url,
                "start": start,
                "deliveries_only": deliveries_only,
                "retry_seconds": retry_seconds,
                "timeout_seconds": timeout_seconds,
                "inputs": inputs,
            },
        )

    async def delete_webhook(self, webhook_id: str) -> None:
        """Delete a webhook, with its waiting and dead messages."""
        await self._request("delete_webhook", "DELETE /v1/webhooks/{webhook_id}", bytes, {"webhook_id": webhook_id})

    async def diff_versions(self, *, old: int, new: int | None = None) -> list[models.Difference]:
        """List what changed between two versions."""
        return await self._request(
            "diff_versions",
            "GET /v1/pack/diff",
            list[models.Difference],
            {},
            query={"old": old, "new": new},
            idempotent=True,
        )

    async def discover_outcomes(self, scope_id: str, *, context_version: int | None = None) -> models.Discovery:
        """List what can be asked of a scope."""
        return await self._request(
            "discover_outcomes",
            "GET /v1/outcomes/contexts/{scope_id}/outcomes",
            models.Discovery,
            {"scope_id": scope_id},
            query={"context_version": context_version},
            idempotent=True,
        )

    async def download_context(
        self,
        scope_id: str,
        *,
        format: Literal["csv", "parquet"] | None = None,
        outcome_id: list[str] | None = None,
        context_version: int | None = None,
    ) -> bytes:
        """Download a scope as CSV or Parquet."""
        return await self._request(
            "download_context",
            "GET /v1/outcomes/contexts/{scope_id}/export",
            bytes,
            {"scope_id": scope_id},
            query={"format": format, "outcome_id": outcome_id, "context_version": context_version},
            idempotent=True,
        )

    async def erase_player(self, player_id: str, *, reason: str | None = None) -> models.Erased:
        """Delete everything about a player, for good. Their id cannot be used until it is restarted."""
        return await self._request(
            "erase_player",
            "POST /v1/players/{player_id}/erase",
            models.Erased,
            {"player_id": player_id, "reason": reason},
        )

    async def events(
        self,
        player_id: str,
        events: list[models.EventInput],
        *,
        idempotency_key: str | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.EventsReceipt:
        """Report events, which advance objectives in the order of their times, or else in the order given."""
        return models.EventsReceipt(
            await self._command(
                "events",
                "POST /v1/players/{player_id}/events",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "events": events,
                    "facts": facts,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def export_player(self, player_id: str) -> dict[str, Any]:
        """Download everything that is stored about a player."""
        return await self._request(
            "export_player",
            "GET /v1/players/{player_id}/export",
            dict[str, Any],
            {"player_id": player_id},
            idempotent=True,
        )

    async def fail(
        self,
        player_id: str,
        contract_instance_id: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Ended:
        """Fail a contract, at the cost of its penalty."""
        return models.Ended(
            await self._command(
                "fail",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/fail",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
                idempotent=True,
            )
        )

    async def force_complete(
        self,
        player_id: str,
        contract_instance_id: str,
        reason: str,
        *,
        idempotency_key: str | None = None,
        choice: str | None = None,
        correlation_id: str | None = None,
    ) -> models.Completed:
        """Complete and pay an active contract, whatever its objectives say. Needs a reason."""
        return models.Completed(
            await self._command(
                "force_complete",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/force-complete",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "choice": choice,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def freeze(
        self, player_id: str, reason: str, *, idempotency_key: str | None = None, correlation_id: str | None = None
    ) -> models.Freezing:
        """Stop a player's play. Support can still correct them. Needs a reason."""
        return models.Freezing(
            await self._command(
                "freeze",
                "POST /v1/players/{player_id}/freeze",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def grant(
        self,
        player_id: str,
        items: Mapping[str, int] | None = None,
        *,
        idempotency_key: str | None = None,
        skill_xp: Mapping[str, int] | None = None,
        reputation: Mapping[str, int] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Receipt:
        """Give items, experience or reputation."""
        return models.Receipt(
            await self._command(
                "grant",
                "POST /v1/players/{player_id}/grants",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "items": items,
                    "skill_xp": skill_xp,
                    "reputation": reputation,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def hand_in(
        self,
        player_id: str,
        contract_instance_id: str,
        objective_id: str,
        *,
        idempotency_key: str | None = None,
        amount: int | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Progressed:
        """Spend items on a hand-in objective: `amount` of them, or all that it still needs."""
        return models.Progressed(
            await self._command(
                "hand_in",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/hand-in",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "objective_id": objective_id,
                    "amount": amount,
                    "facts": facts,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def import_(
        self,
        player_id: str,
        items: Mapping[str, int] | None = None,
        *,
        idempotency_key: str | None = None,
        skill_xp: Mapping[str, int] | None = None,
        standings: Mapping[str, int] | None = None,
        completions: Mapping[str, int] | list[str] | None = None,
        paid_ranks: Mapping[str, list[str]] | None = None,
        active_contracts: list[models.UnderwayInput] | None = None,
        merge: bool | None = None,
        counters: Mapping[str, int | list[str | bool | int | float]] | None = None,
        pity: Mapping[str, int] | None = None,
        period_completions: Mapping[str, int] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Receipt:
        """Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played. It
        replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its
        values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity.
        `period_completions` says how many of the completions were in the present period of their board."""
        return models.Receipt(
            await self._command(
                "import",
                "POST /v1/players/{player_id}/import",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "items": items,
                    "skill_xp": skill_xp,
                    "standings": standings,
                    "completions": completions,
                    "paid_ranks": paid_ranks,
                    "active_contracts": active_contracts,
                    "merge": merge,
                    "counters": counters,
                    "pity": pity,
                    "period_completions": period_completions,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def issue(
        self,
        player_id: str,
        template_id: str | None = None,
        *,
        idempotency_key: str | None = None,
        board_id: str | None = None,
        seed_bucket: str | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        multiplier_percent: int | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Issued:
        """Issue a contract. Without a template, the generator picks among the board's offers."""
        return models.Issued(
            await self._command(
                "issue",
                "POST /v1/players/{player_id}/contracts",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "template_id": template_id,
                    "board_id": board_id,
                    "seed_bucket": seed_bucket,
                    "facts": facts,
                    "multiplier_percent": multiplier_percent,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def list_context_versions(self, *, season_id: str | None = None) -> list[models.Manifest]:
        """List every stored version, with its size."""
        return await self._request(
            "list_context_versions",
            "GET /v1/outcomes/versions",
            list[models.Manifest],
            {},
            query={"season_id": season_id},
            idempotent=True,
        )

    async def list_contracts(
        self,
        player_id: str,
        *,
        status: Literal["abandoned", "active", "completed", "expired", "failed", "voided"] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> models.PageInstance:
        """List a player's contracts in the order of issue."""
        return await self._request(
            "list_contracts",
            "GET /v1/players/{player_id}/contracts",
            models.PageInstance,
            {"player_id": player_id},
            query={"status": status, "cursor": cursor, "limit": limit},
            idempotent=True,
        )

    async def list_dead_messages(
        self, webhook_id: str, *, cursor: str | None = None, limit: int | None = None
    ) -> models.PageDeadMessage:
        """List the messages that used up their attempts."""
        return await self._request(
            "list_dead_messages",
            "GET /v1/webhooks/{webhook_id}/dead",
            models.PageDeadMessage,
            {"webhook_id": webhook_id},
            query={"cursor": cursor, "limit": limit},
            idempotent=True,
        )

    async def list_deltas(
        self, player_id: str, *, faction_id: str | None = None, cursor: str | None = None, limit: int | None = None
    ) -> models.PageDelta:
        """List every change to a player's standings, with its cause."""
        return await self._request(
            "list_deltas",
            "GET /v1/players/{player_id}/reputation",
            models.PageDelta,
            {"player_id": player_id},
            query={"faction_id": faction_id, "cursor": cursor, "limit": limit},
            idempotent=True,
        )

    async def list_goals(self) -> list[models.GoalView]:
        """List the pack's goals, each in its present period."""
        return await self._request("list_goals", "GET /v1/goals", list[models.GoalView], {}, idempotent=True)

    async def list_journal(
        self,
        player_id: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        kind: list[str] | None = None,
        template_id: str | None = None,
        correlation_id: str | None = None,
        order: Literal["oldest_first", "newest_first"] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> models.PageJournalEntry:
        """List a player's journal. Under a filter a page may be short or empty: go on until `next_cursor` is null."""
        return await self._request(
            "list_journal",
            "GET /v1/players/{player_id}/journal",
            models.PageJournalEntry,
            {"player_id": player_id},
            query={
                "since": since,
                "until": until,
                "kind": kind,
                "template_id": template_id,
                "correlation_id": correlation_id,
                "order": order,
                "cursor": cursor,
                "limit": limit,
            },
            idempotent=True,
        )

    async def list_keys(self) -> list[models.ApiKey]:
        """List every named key, oldest first."""
        return await self._request("list_keys", "GET /v1/keys", list[models.ApiKey], {}, idempotent=True)

    async def list_mass_grants(self, *, cursor: str | None = None) -> models.PageMassGrantView:
        """List the mass grants with their progress, latest first."""
        return await self._request(
            "list_mass_grants",
            "GET /v1/grants",
            models.PageMassGrantView,
            {},
            query={"cursor": cursor},
            idempotent=True,
        )

    async def list_outcome_templates(self) -> models.TemplateCatalog:
        """Read the catalog of outcome templates."""
        return await self._request(
            "list_outcome_templates", "GET /v1/outcomes/templates", models.TemplateCatalog, {}, idempotent=True
        )

    async def list_outcomes(self, player_id: str, contract_instance_id: str) -> models.PageOutcome:
        """List what a contract paid: one outcome if it was completed, and otherwise none."""
        return await self._request(
            "list_outcomes",
            "GET /v1/players/{player_id}/contracts/{contract_instance_id}/outcomes",
            models.PageOutcome,
            {"player_id": player_id, "contract_instance_id": contract_instance_id},
            idempotent=True,
        )

    async def list_pack_versions(self) -> list[models.PackVersion]:
        """List every version, oldest first."""
        return await self._request(
            "list_pack_versions", "GET /v1/pack/versions", list[models.PackVersion], {}, idempotent=True
        )

    async def list_pauses(self) -> list[models.Pause]:
        """List the paused templates."""
        return await self._request("list_pauses", "GET /v1/pauses", list[models.Pause], {}, idempotent=True)

    async def list_player_goals(self, player_id: str) -> list[models.PlayerGoal]:
        """List the goals that have started, with this player's group, contribution and tier in each."""
        return await self._request(
            "list_player_goals",
            "GET /v1/players/{player_id}/goals",
            list[models.PlayerGoal],
            {"player_id": player_id},
            idempotent=True,
        )

    async def list_players(self, *, cursor: str | None = None, limit: int | None = None) -> models.PagePlayerSummary:
        """List every player, in the order of their keys."""
        return await self._request(
            "list_players",
            "GET /v1/players",
            models.PagePlayerSummary,
            {},
            query={"cursor": cursor, "limit": limit},
            idempotent=True,
        )

    async def list_story(
        self,
        player_id: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        kind: list[str] | None = None,
        template_id: str | None = None,
        correlation_id: str | None = None,
        order: Literal["oldest_first", "newest_first"] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> models.PageChapter:
        """List a player's journal in words, with each number linked to its cause."""
        return await self._request(
            "list_story",
            "GET /v1/players/{player_id}/story",
            models.PageChapter,
            {"player_id": player_id},
            query={
                "since": since,
                "until": until,
                "kind": kind,
                "template_id": template_id,
                "correlation_id": correlation_id,
                "order": order,
                "cursor": cursor,
                "limit": limit,
            },
            idempotent=True,
        )

    async def list_top_earners(
        self,
        *,
        item_id: str,
        template_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> models.TopList:
        """List who gained the most of an item. A reversed contract counts for nothing."""
        return await self._request(
            "list_top_earners",
            "GET /v1/top",
            models.TopList,
            {},
            query={"item_id": item_id, "template_id": template_id, "since": since, "until": until, "limit": limit},
            idempotent=True,
        )

    async def list_webhooks(self) -> models.PageWebhookView:
        """List the webhooks, with how far behind each is."""
        return await self._request("list_webhooks", "GET /v1/webhooks", models.PageWebhookView, {}, idempotent=True)

    async def mint_token(
        self,
        player_id: str,
        *,
        ttl_seconds: int | None = None,
        scopes: list[Literal["play", "read"]] | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        requests_per_second: int | None = None,
    ) -> models.PlayerToken:
        """Mint a short-lived token. With it a game client can read this player's boards, and do what its scopes add."""
        return await self._request(
            "mint_token",
            "POST /v1/players/{player_id}/tokens",
            models.PlayerToken,
            {
                "player_id": player_id,
                "ttl_seconds": ttl_seconds,
                "scopes": scopes,
                "facts": facts,
                "requests_per_second": requests_per_second,
            },
            idempotent=True,
        )

    async def pause_template(self, template_id: str, *, reason: str | None = None) -> models.Pausing:
        """Stop issuing a template at once, and hold the payouts of its active contracts."""
        return await self._request(
            "pause_template",
            "POST /v1/templates/{template_id}/pause",
            models.Pausing,
            {"template_id": template_id, "reason": reason},
        )

    async def preview_command(
        self,
        command: models.RegisterInput
        | models.IssueInput
        | models.CompleteInput
        | models.ClaimInput
        | models.AbandonInput
        | models.FailInput
        | models.HandInInput
        | models.ReportInput
        | models.RerollInput
        | models.ChangeReputationInput
        | models.SetStandingInput
        | models.GrantInput
        | models.SpendInput
        | models.ReverseInput
        | models.VoidInput
        | models.RetermInput
        | models.SetProgressInput
        | models.ForceCompleteInput
        | models.CorrectInput
        | models.FreezeInput
        | models.UnfreezeInput
        | models.ImportInput
        | models.RestartInput,
    ) -> dict[str, Any]:
        """Get the receipt or refusal that a command would get now. Nothing is applied."""
        return await self._request(
            "preview_command", "POST /v1/preview", dict[str, Any], {"command": command}, idempotent=True
        )

    async def prune_contexts(
        self, keep: int, *, season_id: str | None = None, dry_run: bool | None = None
    ) -> list[models.Manifest]:
        """Delete old versions, and list them."""
        return await self._request(
            "prune_contexts",
            "POST /v1/outcomes/prune",
            list[models.Manifest],
            {"keep": keep, "season_id": season_id, "dry_run": dry_run},
        )

    async def publish_pack(
        self, file: bytes, *, reason: str | None = None, force: bool | None = None, if_match: str | None = None
    ) -> models.PublishReceipt:
        """Check a pack, sent as YAML or JSON, test its expectations and its effects on players, and put it in force.
        Contracts already issued keep their terms."""
        return await self._request(
            "publish_pack",
            "POST /v1/pack",
            models.PublishReceipt,
            {},
            query={"reason": reason, "force": force},
            headers={"If-Match": if_match},
            file=file,
            idempotent=True,
        )

    async def query_graphql(
        self, query: str, *, variables: Mapping[str, Any] | None = None, operationname: str | None = None
    ) -> dict[str, Any]:
        """Ask `gameContext` and `seasonContext` in GraphQL. Needs the graphql extra."""
        return await self._request(
            "query_graphql",
            "POST /v1/outcomes/graphql",
            dict[str, Any],
            {"query": query, "variables": variables, "operationName": operationname},
            idempotent=True,
        )

    async def query_outcomes(
        self,
        scope_id: str,
        expression: str,
        *,
        given: str | None = None,
        context_version: int | None = None,
        quantiles: list[float] | None = None,
        bins: int | None = None,
    ) -> models.Answer:
        """Evaluate an expression in every world, or in those where `given` holds."""
        return await self._request(
            "query_outcomes",
            "POST /v1/outcomes/query",
            models.Answer,
            {
                "scope_id": scope_id,
                "expression": expression,
                "given": given,
                "context_version": context_version,
                "quantiles": quantiles,
                "bins": bins,
            },
            idempotent=True,
        )

    async def read_board(
        self,
        player_id: str,
        board_id: str,
        *,
        fact: list[str] | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> models.BoardView:
        """Read a board as one player sees it: offers, locked templates and active contracts."""
        return await self._request(
            "read_board",
            "GET /v1/players/{player_id}/boards/{board_id}",
            models.BoardView,
            {"player_id": player_id, "board_id": board_id},
            query={"fact": fact, "cursor": cursor, "limit": limit},
            idempotent=True,
        )

    async def read_context(
        self,
        scope_id: str,
        *,
        outcome_id: list[str] | None = None,
        context_version: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> models.ContextPage:
        """Read a scope's values, a page of worlds at a time."""
        return await self._request(
            "read_context",
            "GET /v1/outcomes/contexts/{scope_id}",
            models.ContextPage,
            {"scope_id": scope_id},
            query={"outcome_id": outcome_id, "context_version": context_version, "offset": offset, "limit": limit},
            idempotent=True,
        )

    async def read_contexts(
        self,
        *,
        scope_id: list[str],
        outcome_id: list[str] | None = None,
        context_version: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> list[models.ContextPage]:
        """Read several seasons and games at once. Absent scopes are left out."""
        return await self._request(
            "read_contexts",
            "GET /v1/outcomes/contexts",
            list[models.ContextPage],
            {},
            query={
                "scope_id": scope_id,
                "outcome_id": outcome_id,
                "context_version": context_version,
                "offset": offset,
                "limit": limit,
            },
            idempotent=True,
        )

    async def read_contract(self, player_id: str, contract_instance_id: str) -> models.Instance:
        """Read one contract."""
        return await self._request(
            "read_contract",
            "GET /v1/players/{player_id}/contracts/{contract_instance_id}",
            models.Instance,
            {"player_id": player_id, "contract_instance_id": contract_instance_id},
            idempotent=True,
        )

    async def read_feed(
        self,
        *,
        cursor: str | None = None,
        limit: int | None = None,
        wait: float | None = None,
        start: Literal["beginning", "now"] | None = None,
        deliveries_only: bool | None = None,
        inputs: bool | None = None,
    ) -> models.FeedPage:
        """Read every player's journal entries as one stream."""
        return await self._request(
            "read_feed",
            "GET /v1/feed",
            models.FeedPage,
            {},
            query={
                "cursor": cursor,
                "limit": limit,
                "wait": wait,
                "start": start,
                "deliveries_only": deliveries_only,
                "inputs": inputs,
            },
            idempotent=True,
        )

    async def read_goal(
        self, goal_id: str, *, group: str | None = None, at: datetime | None = None, leaders: int | None = None
    ) -> models.GoalView:
        """Read a goal's status, total and leaders."""
        return await self._request(
            "read_goal",
            "GET /v1/goals/{goal_id}",
            models.GoalView,
            {"goal_id": goal_id},
            query={"group": group, "at": at, "leaders": leaders},
            idempotent=True,
        )

    async def read_mass_grant(self, key: str) -> models.MassGrantView:
        """Read a mass grant's progress."""
        return await self._request(
            "read_mass_grant", "GET /v1/grants/{key}", models.MassGrantView, {"key": key}, idempotent=True
        )

    async def read_metrics(self) -> str:
        """Read Prometheus metrics. Counters cover this server's workers, and gauges the whole database."""
        return await self._request("read_metrics", "GET /metrics", str, {}, idempotent=True)

    async def read_odds(self, table_id: str) -> list[models.Odds]:
        """Read the odds of a reward table, with pity and nested tables."""
        return await self._request(
            "read_odds", "GET /v1/pack/odds/{table_id}", list[models.Odds], {"table_id": table_id}, idempotent=True
        )

    async def read_outcome_template(self, outcome_id_template: str) -> models.OutcomeTemplate:
        """Read one outcome template."""
        return await self._request(
            "read_outcome_template",
            "GET /v1/outcomes/templates/{outcome_id_template}",
            models.OutcomeTemplate,
            {"outcome_id_template": outcome_id_template},
            idempotent=True,
        )

    async def read_pack(self, *, version: int | None = None) -> models.CurrentPack:
        """Read the pack. Its `based_on` and the ETag name this version, so an edit of it cannot overwrite a later
        one."""
        return await self._request(
            "read_pack", "GET /v1/pack", models.CurrentPack, {}, query={"version": version}, idempotent=True
        )

    async def read_pack_schema(self) -> dict[str, Any]:
        """Read the JSON Schema of a pack file."""
        return await self._request("read_pack_schema", "GET /v1/pack/schema", dict[str, Any], {}, idempotent=True)

    async def read_player(self, player_id: str) -> models.PlayerView:
        """Read a player's balances, standings and active contracts."""
        return await self._request(
            "read_player", "GET /v1/players/{player_id}", models.PlayerView, {"player_id": player_id}, idempotent=True
        )

    async def read_quest_log(
        self, player_id: str, *, locale: str | None = None, fact: list[str] | None = None
    ) -> models.QuestLog:
        """Read all that a player's screen draws: boards, progress, locked rewards, balances, ranks, counters, goals."""
        return await self._request(
            "read_quest_log",
            "GET /v1/players/{player_id}/quest-log",
            models.QuestLog,
            {"player_id": player_id},
            query={"locale": locale, "fact": fact},
            idempotent=True,
        )

    async def read_simulation(self, season_id: str, *, context_version: int | None = None) -> models.SimulationCatalog:
        """Read the simulation catalog of a season."""
        return await self._request(
            "read_simulation",
            "GET /v1/outcomes/seasons/{season_id}/simulation",
            models.SimulationCatalog,
            {"season_id": season_id},
            query={"context_version": context_version},
            idempotent=True,
        )

    async def read_standing(self, player_id: str, faction_id: str) -> models.Standing:
        """Read a player's standing and rank with one faction."""
        return await self._request(
            "read_standing",
            "GET /v1/players/{player_id}/standings/{faction_id}",
            models.Standing,
            {"player_id": player_id, "faction_id": faction_id},
            idempotent=True,
        )

    async def read_webhook(self, webhook_id: str) -> models.WebhookView:
        """Read one webhook."""
        return await self._request(
            "read_webhook",
            "GET /v1/webhooks/{webhook_id}",
            models.WebhookView,
            {"webhook_id": webhook_id},
            idempotent=True,
        )

    async def register(
        self,
        player_id: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.PlayerView:
        """Register a player. Repeating it changes nothing."""
        return models.PlayerView(
            await self._command(
                "register",
                "PUT /v1/players/{player_id}",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
                idempotent=True,
            )
        )

    async def repair_contracts(
        self,
        template_id: str,
        pack_versions: list[int],
        *,
        cursor: str | None = None,
        active: Literal["reterm", "void"] | None = None,
        reverse: bool | None = None,
        dry_run: bool | None = None,
        reason: str | None = None,
        correlation_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        player_ids: list[str] | None = None,
    ) -> models.RepairStep:
        """Void, re-term or reverse a template's contracts, a few thousand a call. Totals are those of this call."""
        return await self._request(
            "repair_contracts",
            "POST /v1/repairs",
            models.RepairStep,
            {
                "template_id": template_id,
                "pack_versions": pack_versions,
                "active": active,
                "reverse": reverse,
                "dry_run": dry_run,
                "reason": reason,
                "correlation_id": correlation_id,
                "since": since,
                "until": until,
                "player_ids": player_ids,
            },
            query={"cursor": cursor},
        )

    async def replace_outcome_templates(
        self, templates: list[models.OutcomeTemplateInput], *, catalog_version: int | None = None
    ) -> models.TemplateCatalog:
        """Replace the catalog of outcome templates."""
        return await self._request(
            "replace_outcome_templates",
            "PUT /v1/outcomes/templates",
            models.TemplateCatalog,
            {"templates": templates, "catalog_version": catalog_version},
        )

    async def replay_dead_messages(self, webhook_id: str, *, positions: list[int] | None = None) -> models.Replayed:
        """Send dead messages again."""
        return await self._request(
            "replay_dead_messages",
            "POST /v1/webhooks/{webhook_id}/replay",
            models.Replayed,
            {"webhook_id": webhook_id, "positions": positions},
        )

    async def reputation(
        self,
        player_id: str,
        faction_id: str,
        amount: int,
        *,
        idempotency_key: str | None = None,
        source_kind: str | None = None,
        source_id: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Receipt:
        """Move a standing by a signed amount, with spillover, caps and rank rewards."""
        return models.Receipt(
            await self._command(
                "reputation",
                "POST /v1/players/{player_id}/reputation",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "faction_id": faction_id,
                    "amount": amount,
                    "source_kind": source_kind,
                    "source_id": source_id,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def reroll(
        self,
        player_id: str,
        board_id: str,
        template_id: str | None = None,
        *,
        idempotency_key: str | None = None,
        facts: Mapping[str, str | bool | int | float] | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Rerolled:
        """Redraw a board's untaken offers, or only the one named."""
        return models.Rerolled(
            await self._command(
                "reroll",
                "POST /v1/players/{player_id}/boards/{board_id}/reroll",
                {
                    "player_id": player_id,
                    "board_id": board_id,
                    "idempotency_key": idempotency_key,
                    "template_id": template_id,
                    "facts": facts,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def restart(
        self,
        player_id: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.PlayerView:
        """Let an erased player start afresh under the same id. Repeating it changes nothing."""
        return models.PlayerView(
            await self._command(
                "restart",
                "POST /v1/players/{player_id}/restart",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def resume_template(self, template_id: str, *, reason: str | None = None) -> models.Pausing:
        """Issue and pay a paused template again."""
        return await self._request(
            "resume_template",
            "POST /v1/templates/{template_id}/resume",
            models.Pausing,
            {"template_id": template_id, "reason": reason},
        )

    async def resume_webhook(self, webhook_id: str) -> models.WebhookView:
        """Enable a webhook, and retry its waiting messages now."""
        return await self._request(
            "resume_webhook", "POST /v1/webhooks/{webhook_id}/resume", models.WebhookView, {"webhook_id": webhook_id}
        )

    async def reterm(
        self,
        player_id: str,
        contract_instance_id: str,
        reason: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
    ) -> models.Adjusted:
        """Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason."""
        return models.Adjusted(
            await self._command(
                "reterm",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reterm",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def reverse(
        self,
        player_id: str,
        contract_instance_id: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Reversal:
        """Take back a finished contract's payout or penalty, once. What was already spent is reported as a
        shortfall."""
        return models.Reversal(
            await self._command(
                "reverse",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/reverse",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
                idempotent=True,
            )
        )

    async def reverse_mass_grant(
        self, key: str, *, reason: str | None = None, dry_run: bool | None = None
    ) -> models.MassGrantView:
        """Stop a mass grant, and queue taking back what players still hold of it."""
        return await self._request(
            "reverse_mass_grant",
            "POST /v1/grants/{key}/reverse",
            models.MassGrantView,
            {"key": key, "reason": reason, "dry_run": dry_run},
        )

    async def review_pack(self, file: bytes) -> models.Review:
        """Check a pack, sent as YAML or JSON, and list how it differs from the one in force and what that does."""
        return await self._request("review_pack", "POST /v1/pack/diff", models.Review, {}, file=file, idempotent=True)

    async def revoke_key(self, name: str) -> models.ApiKey:
        """Revoke a key and the player tokens that it minted. Its name stays taken."""
        return await self._request("revoke_key", "DELETE /v1/keys/{name}", models.ApiKey, {"name": name})

    async def rollback_pack(
        self,
        *,
        force: bool | None = None,
        if_match: str | None = None,
        version: int | None = None,
        reason: str | None = None,
    ) -> models.PublishReceipt:
        """Publish an earlier version's content as a new version."""
        return await self._request(
            "rollback_pack",
            "POST /v1/pack/rollback",
            models.PublishReceipt,
            {"force": force, "version": version, "reason": reason},
            headers={"If-Match": if_match},
        )

    async def rotate_webhook_secret(self, webhook_id: str) -> models.CreatedWebhook:
        """Make a new signing secret. For a day, requests carry the old one's signature too."""
        return await self._request(
            "rotate_webhook_secret",
            "POST /v1/webhooks/{webhook_id}/rotate-secret",
            models.CreatedWebhook,
            {"webhook_id": webhook_id},
        )

    async def set_progress(
        self,
        player_id: str,
        contract_instance_id: str,
        objective_id: str,
        current: int,
        reason: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
    ) -> models.Adjusted:
        """Set an objective's progress outright. Needs a reason."""
        return models.Adjusted(
            await self._command(
                "set_progress",
                "PUT /v1/players/{player_id}/contracts/{contract_instance_id}/objectives/{objective_id}",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "objective_id": objective_id,
                    "idempotency_key": idempotency_key,
                    "current": current,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def set_standing(
        self,
        player_id: str,
        faction_id: str,
        standing: int,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Receipt:
        """Set a standing outright. Nothing spills over and no rank pays."""
        return models.Receipt(
            await self._command(
                "set_standing",
                "PUT /v1/players/{player_id}/standings/{faction_id}",
                {
                    "player_id": player_id,
                    "faction_id": faction_id,
                    "idempotency_key": idempotency_key,
                    "standing": standing,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def set_test_clock(self, now: datetime) -> models.TestTime:
        """Set the time for every process on this database. Exists only under --test-clock."""
        return await self._request("set_test_clock", "POST /v1/test/clock", models.TestTime, {"now": now})

    async def spend(
        self,
        player_id: str,
        items: Mapping[str, int],
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
        reason: str | None = None,
    ) -> models.Receipt:
        """Take items, never below zero."""
        return models.Receipt(
            await self._command(
                "spend",
                "POST /v1/players/{player_id}/spends",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "items": items,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def start_mass_grant(
        self,
        key: str,
        items: Mapping[str, int],
        *,
        reason: str | None = None,
        all_players: bool | None = None,
        player_ids: list[str] | None = None,
        dry_run: bool | None = None,
    ) -> models.MassGrantView:
        """Queue a grant to everyone or to a list of players. The worker pays each once."""
        return await self._request(
            "start_mass_grant",
            "POST /v1/grants",
            models.MassGrantView,
            {
                "key": key,
                "items": items,
                "reason": reason,
                "all_players": all_players,
                "player_ids": player_ids,
                "dry_run": dry_run,
            },
        )

    async def unfreeze(
        self, player_id: str, reason: str, *, idempotency_key: str | None = None, correlation_id: str | None = None
    ) -> models.Freezing:
        """Let a frozen player play again. Needs a reason."""
        return models.Freezing(
            await self._command(
                "unfreeze",
                "POST /v1/players/{player_id}/unfreeze",
                {
                    "player_id": player_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )

    async def upload_context(
        self,
        scope_id: str,
        file: bytes,
        *,
        season_id: str | None = None,
        ignore: list[str] | None = None,
        decimal_mark: Literal[".", ",", None] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> models.Manifest:
        """Publish the body (CSV, .xlsx or Parquet) as a scope's next version. With `season_id`, the scope is a game. To
        join several files with the same columns, such as the chains of a Stan fit, send them as a multipart form."""
        return await self._request(
            "upload_context",
            "POST /v1/outcomes/contexts/{scope_id}",
            models.Manifest,
            {"scope_id": scope_id},
            query={
                "season_id": season_id,
                "ignore": ignore,
                "decimal_mark": decimal_mark,
                "encoding": encoding,
                "sheet": sheet,
            },
            file=file,
        )

    async def void(
        self,
        player_id: str,
        contract_instance_id: str,
        reason: str,
        *,
        idempotency_key: str | None = None,
        correlation_id: str | None = None,
    ) -> models.Ended:
        """End an active contract with no penalty, and return what was handed in. Needs a reason."""
        return models.Ended(
            await self._command(
                "void",
                "POST /v1/players/{player_id}/contracts/{contract_instance_id}/void",
                {
                    "player_id": player_id,
                    "contract_instance_id": contract_instance_id,
                    "idempotency_key": idempotency_key,
                    "correlation_id": correlation_id,
                    "reason": reason,
                },
            )
        )


class Operations(BlockingCaller):
    """The routes, for `Client`."""

    abandon = blocking(AsyncOperations.abandon)
    check_health = blocking(AsyncOperations.check_health)
    check_readiness = blocking(AsyncOperations.check_readiness)
    claim = blocking(AsyncOperations.claim)
    complete = blocking(AsyncOperations.complete)
    correct = blocking(AsyncOperations.correct)
    create_key = blocking(AsyncOperations.create_key)
    create_webhook = blocking(AsyncOperations.create_webhook)
    delete_webhook = blocking(AsyncOperations.delete_webhook)
    diff_versions = blocking(AsyncOperations.diff_versions)
    discover_outcomes = blocking(AsyncOperations.discover_outcomes)
    download_context = blocking(AsyncOperations.download_context)
    erase_player = blocking(AsyncOperations.erase_player)
    events = blocking(AsyncOperations.events)
    export_player = blocking(AsyncOperations.export_player)
    fail = blocking(AsyncOperations.fail)
    force_complete = blocking(AsyncOperations.force_complete)
    freeze = blocking(AsyncOperations.freeze)
    grant = blocking(AsyncOperations.grant)
    hand_in = blocking(AsyncOperations.hand_in)
    import_ = blocking(AsyncOperations.import_)
    issue = blocking(AsyncOperations.issue)
    list_context_versions = blocking(AsyncOperations.list_context_versions)
    list_contracts = blocking(AsyncOperations.list_contracts)
    list_dead_messages = blocking(AsyncOperations.list_dead_messages)
    list_deltas = blocking(AsyncOperations.list_deltas)
    list_goals = blocking(AsyncOperations.list_goals)
    list_journal = blocking(AsyncOperations.list_journal)
    list_keys = blocking(AsyncOperations.list_keys)
    list_mass_grants = blocking(AsyncOperations.list_mass_grants)
    list_outcome_templates = blocking(AsyncOperations.list_outcome_templates)
    list_outcomes = blocking(AsyncOperations.list_outcomes)
    list_pack_versions = blocking(AsyncOperations.list_pack_versions)
    list_pauses = blocking(AsyncOperations.list_pauses)
    list_player_goals = blocking(AsyncOperations.list_player_goals)
    list_players = blocking(AsyncOperations.list_players)
    list_story = blocking(AsyncOperations.list_story)
    list_top_earners = blocking(AsyncOperations.list_top_earners)
    list_webhooks = blocking(AsyncOperations.list_webhooks)
    mint_token = blocking(AsyncOperations.mint_token)
    pause_template = blocking(AsyncOperations.pause_template)
    preview_command = blocking(AsyncOperations.preview_command)
    prune_contexts = blocking(AsyncOperations.prune_contexts)
    publish_pack = blocking(AsyncOperations.publish_pack)
    query_graphql = blocking(AsyncOperations.query_graphql)
    query_outcomes = blocking(AsyncOperations.query_outcomes)
    read_board = blocking(AsyncOperations.read_board)
    read_context = blocking(AsyncOperations.read_context)
    read_contexts = blocking(AsyncOperations.read_contexts)
    read_contract = blocking(AsyncOperations.read_contract)
    read_feed = blocking(AsyncOperations.read_feed)
    read_goal = blocking(AsyncOperations.read_goal)
    read_mass_grant = blocking(AsyncOperations.read_mass_grant)
    read_metrics = blocking(AsyncOperations.read_metrics)
    read_odds = blocking(AsyncOperations.read_odds)
    read_outcome_template = blocking(AsyncOperations.read_outcome_template)
    read_pack = blocking(AsyncOperations.read_pack)
    read_pack_schema = blocking(AsyncOperations.read_pack_schema)
    read_player = blocking(AsyncOperations.read_player)
    read_quest_log = blocking(AsyncOperations.read_quest_log)
    read_simulation = blocking(AsyncOperations.read_simulation)
    read_standing = blocking(AsyncOperations.read_standing)
    read_webhook = blocking(AsyncOperations.read_webhook)
    register = blocking(AsyncOperations.register)
    repair_contracts = blocking(AsyncOperations.repair_contracts)
    replace_outcome_templates = blocking(AsyncOperations.replace_outcome_templates)
    replay_dead_messages = blocking(AsyncOperations.replay_dead_messages)
    reputation = blocking(AsyncOperations.reputation)
    reroll = blocking(AsyncOperations.reroll)
    restart = blocking(AsyncOperations.restart)
    resume_template = blocking(AsyncOperations.resume_template)
    resume_webhook = blocking(AsyncOperations.resume_webhook)
    reterm = blocking(AsyncOperations.reterm)
    reverse = blocking(AsyncOperations.reverse)
    reverse_mass_grant = blocking(AsyncOperations.reverse_mass_grant)
    review_pack = blocking(AsyncOperations.review_pack)
    revoke_key = blocking(AsyncOperations.revoke_key)
    rollback_pack = blocking(AsyncOperations.rollback_pack)
    rotate_webhook_secret = blocking(AsyncOperations.rotate_webhook_secret)
    set_progress = blocking(AsyncOperations.set_progress)
    set_standing = blocking(AsyncOperations.set_standing)
    set_test_clock = blocking(AsyncOperations.set_test_clock)
    spend = blocking(AsyncOperations.spend)
    start_mass_grant = blocking(AsyncOperations.start_mass_grant)
    unfreeze = blocking(AsyncOperations.unfreeze)
    upload_context = blocking(AsyncOperations.upload_context)
    void = blocking(AsyncOperations.void)
