import json

from questledger.adapters.observability.audit_log import StructlogAuditLog
from questledger.adapters.observability.rate_limited_log import BURST, REFILL, RateLimitedAuditLog
from questledger.domain.players.commands import Register
from questledger.domain.ports.ledger import AuditEvent, CommandEnvelope
from questledger.domain.refusals import Refusal, RefusalKind


def logged_by(work):
    log = RateLimitedAuditLog(StructlogAuditLog((lines := bytearray()).extend))
    work(log)
    log.summarize()
    events = [json.loads(line) for line in lines.splitlines()]
    summaries = [
        (each["of"], each["code"], each["actor"], each["count"])
        for each in events
        if each["event"] == "events_suppressed"
    ]
    return len(events) - len(summaries), summaries


def test_a_flood_is_counted_and_does_not_hide_another_callers_refusal():
    def flood(log):
        for _ in range(2):
            for _ in range(1000):
                log.event("request_refused", code="unauthenticated", actor=None)
            log.event("request_refused", code="forbidden", actor="desk")
            log.summarize()

    counts = [("request_refused", "unauthenticated", None, 1000 - allowed) for allowed in (BURST, REFILL)]
    assert logged_by(flood) == (BURST + REFILL + 2, counts)


def test_player_tokens_share_one_allowance():
    def flood(log):
        for number in range(1000):
            log.event("request_refused", code="forbidden", actor=f"player:{number}")

    assert logged_by(flood) == (BURST, [("request_refused", "forbidden", "player:*", 1000 - BURST)])


def test_every_command_that_the_rules_refuse_is_logged():
    request = CommandEnvelope(Register("p1"), "game")
    refusals = [Refusal(RefusalKind.CONFLICT, "player_frozen", ""), Refusal(RefusalKind.FORBIDDEN, "forbidden", "")]

    logged = logged_by(lambda log: log.commands([AuditEvent(request, each) for each in refusals * 1000]))

    assert logged == (1000 + BURST, [("command", "forbidden", "game", 1000 - BURST)])
