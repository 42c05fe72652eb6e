"""Which role may take which action. An action is a command's type or a route's operation id."""

from collections.abc import Set
from enum import StrEnum

from msgspec import Struct

from questledger.domain.content.values import Value
from questledger.domain.players.commands import Abandon, Claim, HandIn, Issue, Reroll, name_of
from questledger.domain.ports.access import Role
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from questledger.domain.services.command_table import COMMANDS

FORBIDDEN = RefusalCode("forbidden", RefusalKind.FORBIDDEN)


# Not a role that a key can have: the holder of a token for one player.
PLAYER = "player"


class TokenScope(StrEnum):
    """What a player token may do besides reading its player's boards."""

    READ = "read"
    PLAY = "play"


_GAME, _SUPPORT, _DESIGNER, _READER = Role.GAME_SERVER, Role.SUPPORT, Role.DESIGNER, Role.READ_ONLY
_PLAYER_READERS = {_GAME, _SUPPORT, _READER}
_PACK_READERS = {_GAME, _SUPPORT, _DESIGNER, _READER}
_OUTCOME_READERS = {_GAME, _DESIGNER, _READER}
_ADMIN_ONLY: set[Role] = set()

# The roles and token scopes that may take each action, besides an admin. One that is missing is for admins alone.
POLICY: dict[str, Set[str]] = {
    **{name_of(kind): spec.roles for kind, spec in COMMANDS.items() if spec.route},
    **{name_of(kind): {*COMMANDS[kind].roles, TokenScope.PLAY} for kind in (Issue, Claim, HandIn, Reroll, Abandon)},
    # Play
    "batch": {_GAME, _SUPPORT},
    "mint_token": {_GAME},
    # Reading a player
    "read_board": {*_PLAYER_READERS, PLAYER},
    "read_quest_log": {*_PLAYER_READERS, TokenScope.READ},
    "stream_player": {*_PLAYER_READERS, TokenScope.READ},
    "read_player": _PLAYER_READERS,
    "read_standing": _PLAYER_READERS,
    "list_contracts": _PLAYER_READERS,
    "read_contract": _PLAYER_READERS,
    "list_outcomes": _PLAYER_READERS,
    "list_deltas": _PLAYER_READERS,
    "list_journal": _PLAYER_READERS,
    "list_story": _PLAYER_READERS,
    "list_player_goals": _PLAYER_READERS,
    # Shared goals. Leaders are players.
    "list_goals": _PACK_READERS,
    "read_goal": _PLAYER_READERS,
    # Reading all players
    "list_players": _PLAYER_READERS,
    "list_top_earners": _PLAYER_READERS,
    # Support
    "preview_command": {_SUPPORT},
    "export_player": {_SUPPORT},
    "list_pauses": _PACK_READERS,
    "pause_template": {_SUPPORT, _DESIGNER},
    "resume_template": {_SUPPORT, _DESIGNER},
    "repair_contracts": _ADMIN_ONLY,
    "start_mass_grant": _ADMIN_ONLY,
    "reverse_mass_grant": _ADMIN_ONLY,
    "list_mass_grants": {_SUPPORT, _READER},
    "read_mass_grant": {_SUPPORT, _READER},
    "erase_player": _ADMIN_ONLY,
    # Delivery. A webhook's URL often holds a secret.
    "read_feed": _PLAYER_READERS,
    "create_webhook": _ADMIN_ONLY,
    "list_webhooks": _ADMIN_ONLY,
    "read_webhook": _ADMIN_ONLY,
    "delete_webhook": _ADMIN_ONLY,
    "resume_webhook": _ADMIN_ONLY,
    "rotate_webhook_secret": _ADMIN_ONLY,
    "list_dead_messages": _ADMIN_ONLY,
    "replay_dead_messages": _ADMIN_ONLY,
    # The pack
    "read_pack": _PACK_READERS,
    "list_pack_versions": _PACK_READERS,
    "read_pack_schema": _PACK_READERS,
    "read_odds": _PACK_READERS,
    "diff_versions": _PACK_READERS,
    "review_pack": {_DESIGNER},
    "publish_pack": {_DESIGNER},
    "rollback_pack": {_DESIGNER},
    # Outcome contexts
    "query_outcomes": _OUTCOME_READERS,
    "query_graphql": _OUTCOME_READERS,
    "read_context": _OUTCOME_READERS,
    "read_contexts": _OUTCOME_READERS,
    "download_context": _OUTCOME_READERS,
    "discover_outcomes": _OUTCOME_READERS,
    "read_simulation": _OUTCOME_READERS,
    "list_outcome_templates": _OUTCOME_READERS,
    "read_outcome_template": _OUTCOME_READERS,
    "list_context_versions": _OUTCOME_READERS,
    "upload_context": {_DESIGNER},
    "upload_season": {_DESIGNER},
    "replace_outcome_templates": {_DESIGNER},
    "prune_contexts": {_DESIGNER},
    # Operation
    "read_metrics": {_READER},
    "create_key": _ADMIN_ONLY,
    "list_keys": _ADMIN_ONLY,
    "revoke_key": _ADMIN_ONLY,
    "set_test_clock": _ADMIN_ONLY,
}


def may(role: str, action: str) -> bool:
    """Whether a role may take an action."""
    return role == "admin" or role in POLICY.get(action, ())


class Lifetime(Struct, frozen=True, gc=False):
    """Access lasts while the key of this name is in force, and for a token, until a Unix time."""

    key_name: str
    expires_at: int | None = None


class TokenClaims(Struct, frozen=True, gc=False, omit_defaults=True):
    """What the game server signed into a token, besides its player and lifetime."""

    scopes: tuple[TokenScope, ...] = ()
    facts: dict[str, Value] = {}
    requests_per_second: int = 20


class Token(Struct, frozen=True, gc=False):
    """A player token that has been checked."""

    player_id: str
    lifetime: Lifetime
    claims: TokenClaims
    signature: bytes


class Principal(Struct, frozen=True, gc=False):
    """Whoever presented a key, or a token that is good for one player only."""

    actor: str
    role: str
    token: Token | None = None

    @property
    def lifetime(self) -> Lifetime:
        """How long what they presented is good for."""
        return self.token.lifetime if self.token else Lifetime(self.actor)

    def facts(self, sent: dict[str, Value]) -> dict[str, Value]:
        """The facts to read on. A token with scopes or facts has only those that were signed into it."""
        if not (self.token and (self.token.claims.scopes or self.token.claims.facts)):
            return sent
        if sent:
            raise FORBIDDEN("This token cannot send facts. It has those that the game server signed into it.")
        return self.token.claims.facts

    def authorize(self, action: str, player_id: str = "") -> Refused | None:
        """The refusal of an action on a player, or None if it is allowed."""
        if self.token is not None:
            return _token_refusal(self.token, action, player_id)
        if may(self.role, action):
            return None
        roles = [role for role in Role if may(role, action)]
        return FORBIDDEN(
            f"The key {self.actor!r} has the role {self.role}, and `{action}` needs {' or '.join(roles)}.",
            action=action,
            roles=roles,
        )


def _token_refusal(token: Token, action: str, player_id: str) -> Refused | None:
    scopes = [scope for scope in TokenScope if may(scope, action)]
    if not (scopes or may(PLAYER, action)):
        return FORBIDDEN(f"A player token cannot `{action}`, whatever its scopes.", action=action)
    if player_id.strip() != token.player_id:
        return FORBIDDEN("A player token is good for its own player only.", action=action)
    if scopes and not any(scope in token.claims.scopes for scope in scopes):
        return FORBIDDEN(
            f"`{action}` needs a token with the scope {' or '.join(scopes)}.", action=action, scopes=scopes
        )
    return None
