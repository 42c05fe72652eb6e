"""Edits to a test's own journal that leave its hashes and states valid."""

import psycopg

from questledger.adapters.serializers import JOURNAL, STATES
from questledger.domain.players.journal import apply, first_link, next_link
from questledger.domain.players.player import Player


def forge(database_url, player_id, seq, edit):
    """Replace one entry of a player with `edit` of it."""
    with psycopg.connect(database_url) as connection:
        run = connection.execute
        run("ALTER TABLE journal DISABLE TRIGGER USER")
        (key,) = run("SELECT key FROM player WHERE player_id = %s", [player_id]).fetchone()
        player, head = Player(player_id, key), first_link(player_id)
        for at, old in run("SELECT seq, body FROM journal WHERE player = %s ORDER BY seq", [key]):
            body = JOURNAL.encode(edit(JOURNAL.decode(old))) if at == seq else old
            player, head = apply(player, [JOURNAL.decode(body)]), next_link(head, body)
            run("UPDATE journal SET body = %s, hash = %s WHERE (player, seq) = (%s, %s)", [body, head, key, at])
        run(
            "UPDATE player SET head = %s, state = %s, state_seq = seq WHERE key = %s",
            [head, STATES.encode(player), key],
        )
