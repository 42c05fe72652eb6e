"""Checks the shared goal by the run's evidence: each kill counted once, and each contributor paid once."""

from collections import Counter, defaultdict

from tests.torture.game import CHAMPION_PERCENT, GOAL_TARGET, MOST_KILLS_AT_ONCE, medals_of


def contributed(feed):
    """What the feed says that each player gave, by period and squad."""
    given = defaultdict(Counter)
    for player, entries in feed.items():
        for entry in {each.seq: each for each in entries}.values():
            for period, squad, amount, _ in entry.contributions:
                given[period, squad][player] += amount
    return given


def is_settled(goal, given):
    """Whether the workers have nothing left to do for a total."""
    if given.total() < GOAL_TARGET:
        return goal.total == given.total()
    return goal.status == "won" and not goal.unpaid


def goal_faults(evidence):
    """Yield (kind, detail)."""
    due, commands = defaultdict(list), {each.id: each for each in evidence.commands}
    for player, entries in evidence.feed.items():
        yield from _contribution_faults(player, {each.seq: each for each in entries}, commands)
    for place, given in contributed(evidence.feed).items():
        goal, name = evidence.goals.get(place), "the goal of {1} from {0}".format(*place)
        if goal is None or not is_settled(goal, given):
            yield "wrong total", f"{name} is {goal}, and the feed has {given.total()} kills"
            continue
        counted = Counter(dict(goal.leaders))
        if (counted.total(), len(counted)) != (goal.total, goal.contributors) or counted - given:
            yield "wrong total", f"{name} is {goal}, and its players gave {dict(given)}"
        if (goal.status == "won") != (GOAL_TARGET <= goal.total < GOAL_TARGET + MOST_KILLS_AT_ONCE):
            yield "wrong total", f"{name} is {goal.status} at {goal.total}"
        elif goal.status == "won":
            medals = medals_of(evidence.packs.get(goal.pack_version, 0))
            for player, kills in counted.items():
                ahead = sum(other > kills for other in counted.values())
                due[player].append(medals[ahead * 100 < len(counted) * CHAMPION_PERCENT])
    for player, entries in evidence.feed.items():
        paid = sorted({each.seq: each.medals for each in entries if each.medals or each.kind == "goal_reward"}.values())
        if paid != sorted(due[player]):
            kind = "paid twice" if len(paid) > len(due[player]) else "wrong amount"
            yield kind, f"{player}: the goal paid {paid} medals, and {sorted(due[player])} were due"


def _contribution_faults(player, entries, commands):
    """Each kill adds one, for the squad that the player's first kill of that period named."""
    squads, sums = {}, Counter()
    for seq, entry in sorted(entries.items()):
        if len(entry.contributions) != len(entry.events):
            yield "wrong amount", f"{player}: entry {seq} has {len(entry.events)} kills, and {entry.contributions}"
        for period, squad, amount, resulting in entry.contributions:
            first = squads.setdefault(period, commands[entry.command].squad if entry.command in commands else squad)
            sums[period] += 1
            if (squad, amount, resulting) != (first, 1, sums[period]):
                yield "wrong amount", f"{player}: entry {seq} gave {squad} {amount}, making {resulting}"
