import asyncio
import os
from base64 import urlsafe_b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from types import SimpleNamespace

import psycopg
import pytest

from questledger.adapters.memory.keys import MemoryKeyStore
from questledger.domain.ports.access import ApiKey, Role, digest_of
from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused
from questledger.domain.services.access import keys as keys_module
from questledger.domain.services.access.key_cache import TRUSTED_S, ApiKeyCache
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.access.policy import PLAYER, Principal, TokenClaims, TokenScope, may
from questledger.domain.services.access.rate_limit import RateLimiter
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.entrypoints.container import make_container
from questledger.entrypoints.settings import Settings
from tests.support.wired_ledger import code_of

pytestmark = pytest.mark.anyio

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture(params=["memory", "postgres"])
async def keys(request):
    url = request.getfixturevalue("database_url") if request.param == "postgres" else None
    container = make_container(Settings(database_url=url, audit_log=os.devnull))
    yield await container.get(Keys)
    await container.close()


class WatchedStore(MemoryKeyStore):
    reads, down = 0, False

    async def in_force(self):
        self.reads += 1
        if self.down:
            raise STORE_UNAVAILABLE("down")
        return await super().in_force()


@pytest.fixture
async def world():
    """A keyring that has read one key, `eu`, with clocks that a test can move on."""
    world = SimpleNamespace(store=WatchedStore(), skipped_s=0, now=NOON)
    await world.store.add(ApiKey("eu", Role.GAME_SERVER, NOON, "test"), digest_of(b"secret"))
    stopwatch = asyncio.get_running_loop().time
    world.key_cache = ApiKeyCache(world.store, lambda: stopwatch() + world.skipped_s, "first")
    world.tokens = PlayerTokens(DatabaseIdentity(b"realm", False), world.key_cache, lambda: world.now)
    await world.key_cache.catch_up()
    return world


def test_an_action_that_the_policy_lacks_is_for_admins_alone():
    assert [role for role in (*Role, PLAYER) if may(role, "something_new")] == [Role.ADMIN]


async def test_a_name_is_used_once_and_a_revocation_stands(keys):
    made = await keys.create(" EU-1 ", Role.SUPPORT, "operator-1")
    assert made.name == "eu-1"
    assert await code_of(keys.create("eu-1", Role.ADMIN, "operator-2")) == "key_name_taken"

    revoked = await keys.revoke("Eu-1", "operator-2")

    assert (revoked.role, revoked.created_by, revoked.revoked_by) == (Role.SUPPORT, "operator-1", "operator-2")
    assert [await keys.revoke("eu-1", "operator-3")] == await keys.all() == [revoked]
    assert await code_of(keys.create("eu-1", Role.SUPPORT, "operator-1")) == "key_name_taken"
    assert await code_of(keys.revoke("eu-2", "operator-1")) == "key_not_found"
    assert await code_of(keys.revoke("admin", "operator-1")) == "invalid_key_name"


async def test_no_name_can_pose_as_another_actor(keys):
    for name in ("admin", " Admin", "SYSTEM", "serve", "cli:root", "player:p1", "\u0430dmin", "a b", "", "x" * 65):
        assert await code_of(keys.create(name, Role.READ_ONLY, "operator-1")) == "invalid_key_name"


async def test_only_keys_in_force_count_toward_the_limit(keys, monkeypatch):
    monkeypatch.setattr(keys_module, "MAX_KEYS_IN_FORCE", 1)
    await keys.create("a", Role.SUPPORT, "operator-1")
    assert await code_of(keys.create("b", Role.SUPPORT, "operator-1")) == "too_many_keys"
    await keys.revoke("a", "operator-1")
    assert (await keys.create("b", Role.SUPPORT, "operator-1")).name == "b"


async def test_the_database_holds_only_a_digest_and_keeps_every_name(database_url):
    container = make_container(Settings(database_url=database_url, audit_log=os.devnull))
    keys = await container.get(Keys)
    made = await keys.create("eu", Role.SUPPORT, "operator-1")
    await keys.revoke("eu", "operator-1")
    await container.close()

    with psycopg.connect(database_url, autocommit=True) as connection:
        row, digest = connection.execute("SELECT access_key::text, digest FROM access_key").fetchone()
        assert made.key not in row
        assert digest == sha256(made.key.encode()).digest()
        for change in ("DELETE FROM access_key", "UPDATE access_key SET revoked_at = NULL, revoked_by = NULL"):
            with pytest.raises(psycopg.IntegrityError):
                connection.execute(change)


async def test_a_known_key_costs_no_read(world):
    assert await world.key_cache.identify(b"secret") == Principal("eu", "game_server")
    assert (await world.key_cache.named("eu")).role is Role.GAME_SERVER
    assert world.store.reads == 1


async def test_a_key_made_elsewhere_works_on_its_first_use(world):
    await world.store.add(ApiKey("us", Role.SUPPORT, NOON, "test"), digest_of(b"new"))
    assert await world.key_cache.identify(b"new") == Principal("us", "support")


async def test_a_flood_of_bad_keys_and_tokens_shares_one_read(world):
    keys = [world.key_cache.identify(b"bad-%d" % number) for number in range(500)]
    tokens = [world.tokens.identify(b"qlp_" + urlsafe_b64encode(b"%d 1 a" % n) + b"." + b"0" * 48) for n in range(500)]
    assert not any(await asyncio.gather(*keys, *tokens))
    assert world.store.reads <= 3


async def test_bad_keys_one_after_another_are_slowed_to_ten_reads_a_second(world):
    clock = asyncio.get_running_loop().time
    began, reads = clock(), world.store.reads
    while world.store.reads < reads + 4:
        await world.key_cache.identify(b"bad")
    assert clock() - began >= 0.29


async def test_a_process_cut_off_from_the_store_stops_trusting_its_copy(world):
    await world.store.revoke("eu", NOON, "test")
    world.store.down, world.skipped_s = True, TRUSTED_S

    assert await code_of(world.key_cache.identify(b"secret")) == "store_unavailable"
    assert await code_of(world.key_cache.named("eu")) == "store_unavailable"
    assert (await world.key_cache.identify(b"first")).actor == "admin"
    world.store.down = False
    assert await world.key_cache.identify(b"secret") is None
    assert await world.key_cache.named("eu") is None


@pytest.mark.parametrize("player_id", ["p1", "two words", "\U0001f600" * 128])
async def test_a_token_names_its_player_until_it_expires(world, player_id):
    minted = await world.tokens.mint("eu", player_id, 60)

    world.now += timedelta(seconds=59)
    assert (await world.tokens.identify(minted.token.encode())).token.player_id == player_id
    world.now = minted.expires_at
    assert await code_of(world.tokens.identify(minted.token.encode())) == "token_expired"


async def test_a_token_that_was_altered_or_minted_elsewhere_is_not_known(world):
    token = (await world.tokens.mint("eu", "p1")).token.encode()
    claims, signature = token.split(b".")
    for_another = (await world.tokens.mint("eu", "p2")).token.encode().split(b".")[0]
    elsewhere = PlayerTokens(DatabaseIdentity(b"another", False), world.key_cache, lambda: NOON)

    for bad in (for_another + b"." + signature, claims, claims + b"." + b"0" * 48, b"qlp_a." + signature, b"qlp_\xff"):
        assert await world.tokens.identify(bad) is None
    assert await elsewhere.identify(token) is None


async def test_a_token_cannot_be_given_the_claims_of_another(world):
    claims = TokenClaims((TokenScope.PLAY,), {"level": 3})
    plain, scoped = [
        (await world.tokens.mint("eu", *each)).token.encode().split(b".") for each in (["p1"], ["p2", 900, claims])
    ]

    assert (await world.tokens.identify(b".".join(scoped))).token.claims == claims
    for parts in ((plain[0], scoped[1], plain[1]), (plain[0], *scoped[1:]), (scoped[0], scoped[2])):
        assert await world.tokens.identify(b".".join(parts)) is None


def test_a_rate_limit_allows_a_burst_and_then_its_rate():
    now = 100.0
    limiter = RateLimiter(lambda: now)

    def allowed(key):
        taken = 0
        with suppress(Refused):
            while True:
                limiter.take(key, 20)
                taken += 1
        return taken

    counts = [allowed(b"a"), allowed(b"b")]
    for pause_s in (0.5, 4, 1, 3600):
        now += pause_s
        counts.append(allowed(b"a"))

    assert counts == [100, 100, 10, 80, 20, 100]


async def test_tokens_of_the_first_admin_key_end_when_it_is_changed(world):
    token = (await world.tokens.mint("admin", "p1")).token.encode()
    restarted = PlayerTokens(
        DatabaseIdentity(b"realm", False), ApiKeyCache(world.store, lambda: 0, "second"), lambda: NOON
    )

    assert await world.tokens.identify(token)
    assert await restarted.identify(token) is None
