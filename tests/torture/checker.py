"""Checks a run by its evidence alone. Neither this module nor those that it imports use any of Questledger's code."""

from collections import Counter, defaultdict

from msgspec import Struct

from tests.torture.evidence import NOTHING, plus
from tests.torture.game import KILLS_PER_HUNT, RANK_FROM, RANK_REWARD, TIMED, terms_of
from tests.torture.goal_checker import goal_faults
from tests.torture.live_checker import live_faults

# What each client must get applied during a stall, and what the feed must give.
MIN_PROGRESS = 3
_EXPECTED_REFUSALS = {
    "issue": {"active_contract_exists"},
    "complete": {"instance_not_active"},
    "spend": {"insufficient_items"},
    "claim": {"insufficient_items"},
}


class Finding(Struct, frozen=True):
    """A broken promise."""

    kind: str
    detail: str

    def __str__(self):
        return f"{self.kind}: {self.detail}"


def check(evidence):
    """Every broken promise that the evidence shows."""
    findings = [Finding("unexpected error", each) for each in evidence.unexpected]
    if evidence.audit_status != 0:
        findings.append(Finding("audit failed", evidence.audit_output))
    if evidence.replay_status != 0:
        findings.append(Finding("replay failed", evidence.replay_output))
    if evidence.listed_packs != sorted(evidence.packs):
        findings.append(Finding("wrong packs", f"{sorted(evidence.packs)} were told, {evidence.listed_packs} listed"))
    for stall in evidence.stalls:
        if stopped := stopped_by(stall):
            findings.append(Finding("no progress", f"{stall.name}: {', '.join(stopped)} did not go on"))
    commands = defaultdict(list)
    for command in evidence.commands:
        commands[command.player].append(command)
    for player in sorted(commands.keys() | evidence.feed.keys()):
        case = _PlayerCheck(player, commands[player], evidence)
        findings += [Finding(kind, f"{player}: {detail}") for kind, detail in case.faults()]
    return findings + [Finding(*each) for each in goal_faults(evidence)]


def stopped_by(stall):
    """The clients, the feed's reader among them, that have made too little progress during a stall."""
    counts = stall.applied | {"the feed": stall.feed_entries}
    return [name for name, count in counts.items() if count < MIN_PROGRESS]


class _PlayerCheck:
    """One player's evidence. Each check yields (kind, detail)."""

    def __init__(self, player, commands, evidence):
        self.commands = {command.id: command for command in commands}
        self.feed, self.holdings = evidence.feed.get(player, []), evidence.holdings.get(player)
        self.packs = evidence.packs
        self.entries = {entry.seq: entry for entry in self.feed}
        self.terms = {answer.terms.id: answer.terms for each in commands for answer in each.answers if answer.terms}
        self.terms |= evidence.late_terms
        self.written = defaultdict(list)
        for entry in self.entries.values():
            self.written[entry.command].append(entry)

    def faults(self):
        if self.holdings is None:
            yield "lost write", "the player is gone"
            return
        yield from self.check_feed()
        yield from self.check_once()
        for command in self.commands.values():
            yield from self.check_answers(command)
        yield from self.check_amounts()
        yield from live_faults([entry for _, entry in sorted(self.entries.items())], self.commands, self.holdings)

    def check_feed(self):
        """The feed gave the journal: all of it, once, in order, and nothing that was later undone."""
        seqs = [entry.seq for entry in self.feed]
        if len(seqs) > len(self.entries):
            yield "feed repeat", f"entries {[seq for seq, times in Counter(seqs).items() if times > 1]} came again"
        if missing := set(range(1, self.holdings.seq + 1)) - self.entries.keys():
            yield "feed gap", f"entries {sorted(missing)} never came"
        elif self.feed and self.entries[max(seqs)].hash != self.holdings.hash:
            yield "feed phantom", f"entry {max(seqs)} is not the one that ends the journal"
        if list(self.entries) != sorted(self.entries):
            yield "feed disorder", "the entries came out of order"

    def check_once(self):
        """No command, event or ending is in the journal twice, and no event or completion was told as new twice."""
        for id_, entries in self.written.items():
            if id_ and len(entries) > 1:
                yield "paid twice", f"{entries[0].kind} {id_} applied at entries {[each.seq for each in entries]}"
        events, endings, news = Counter(), Counter(), Counter()
        for entry in self.entries.values():
            for id_ in entry.events:
                events[id_] += 1
            for id_, status in entry.steps:
                endings[id_] += status != "active"
        for command in self.commands.values():
            for answer in command.answers:
                if not (answer.refusal or answer.replayed or command.kind == "register"):
                    news[command.contract or command.id] += 1
        for what, counts in (("was counted", events), ("ended", endings), ("was answered as new", news)):
            yield from (("paid twice", f"{id_} {what} {times} times") for id_, times in counts.items() if times > 1)

    def check_answers(self, command):
        """A receipt is in the journal as told, and a refusal is not."""
        name, written = f"{command.kind} {command.id}", self.written.get(command.id)
        receipts = [answer for answer in command.answers if not answer.refusal]
        for answer in command.answers:
            if answer.refusal and answer.refusal not in _EXPECTED_REFUSALS.get(command.kind, ()):
                yield "unexpected error", f"{name} was refused with {answer.refusal}"
        if command.kind == "register":
            return
        if written and not command.unknown_tries and all(answer.replayed for answer in receipts):
            yield (
                "false refusal",
                f"{name} applied at entry {written[0].seq}, though no try was told that it might have",
            )
        for receipt in receipts:
            entry = self.entries.get(receipt.seq)
            if command.kind == "events" and receipt.replayed:
                # Known events are answered as duplicates, without their first receipt.
                found, entry = written and written[0].events == command.events, None
            elif command.kind == "complete":
                found = entry and (command.contract, "completed") in entry.steps
            else:
                found = entry and entry.command == command.id and entry.events == command.events
            if not found:
                yield "lost write", f"{name} was acknowledged at entry {receipt.seq}, and is not there"
            elif entry and receipt.moved != entry.moved:
                yield "wrong amount", f"{name} was told {receipt.moved}, and the journal has {entry.moved}"
            if terms := receipt.terms:
                edition = self.packs.get(terms.pack_version)
                if terms.pack_version < command.pack_version or edition is None:
                    yield "wrong packs", f"{name} used version {terms.pack_version} after {command.pack_version}"
                elif (terms.reward, terms.penalty) != terms_of(terms.template, edition):
                    yield "wrong amount", f"{name} has terms that version {terms.pack_version} does not: {terms}"

    def check_amounts(self):
        """Work out each entry from the requests and the terms told at issue, and compare the sum with the player."""
        total, ranked, active, hunt, kills = NOTHING, False, set(), None, 0
        for _, entry in sorted(self.entries.items()):
            command = self.commands.get(entry.command)
            if entry.kind not in ((command.kind,) if command else ("expire", "settle", "time", "goal_reward")):
                yield "unasked write", f"nobody sent entry {entry.seq}, a {entry.kind}"
            due = command.asked if command else NOTHING
            kills += len(entry.events)
            if hunt and (kills >= KILLS_PER_HUNT) != ((hunt, "completed") in entry.steps):
                yield "wrong amount", f"hunt {hunt} does not match its {kills} kills at entry {entry.seq}"
            for id_, status in entry.steps:
                if (terms := self.terms.get(id_)) is None:
                    yield "unasked write", f"nobody was told of contract {id_}"
                elif status == "active":
                    active.add(id_)
                    if terms.template == "hunt":
                        hunt, kills = id_, 0
                elif id_ in active:
                    active.remove(id_)
                    due = plus(due, terms.reward if status == "completed" else terms.penalty)
                    hunt = None if id_ == hunt else hunt
            if not ranked and total[2] + due[2] >= RANK_FROM:
                ranked, due = True, plus(due, RANK_REWARD)
            if entry.moved != due:
                yield "wrong amount", f"entry {entry.seq} moved {entry.moved}, and {due} was due"
            total = plus(total, due)
            if total[0] < 0:
                yield "wrong amount", f"entry {entry.seq} spent gold that was not there"
        if total != self.holdings.amounts:
            yield "wrong balance", f"holds {self.holdings.amounts}, and {total} is due"
        if active != self.holdings.active or any(self.terms[id_].template == TIMED for id_ in active):
            yield "wrong contracts", f"{sorted(self.holdings.active)} are active; the feed leaves {sorted(active)}"
