"""The pack that is played, and the players' scripts."""

from itertools import count

from tests.torture.evidence import NOTHING, Command

KILLS_PER_HUNT = 3
RANK_FROM, RANK_REWARD = 25, (1000, 0, 0)
TIMED = "rush"
# A template that nobody takes, so that a pause of it refuses nothing.
UNUSED = "spare"
# The player whose row is locked or damaged, and the one client that plays for them.
VICTIM = "victim"
# Each squad's kills of each minute are one total of a shared goal.
GOAL, GOAL_TARGET, CHAMPION_PERCENT, SQUADS, MOST_KILLS_AT_ONCE = "purge", 40, 20, 6, 2
# A potion is claimed for energy, which comes back at one a second. A trophy is issued and paid by a counter of kills.
FULL_ENERGY, POTION_COST, KILLS_PER_TROPHY = 12, 4, 5
UNTOLD_TEMPLATES = ("potion", "trophy")


def terms_of(template, edition):
    """A template's reward and penalty. Every edition pays differently."""
    return {
        "errand": ((10 + edition, 5, 1), NOTHING),
        "hunt": ((40 + edition, 20, 2), NOTHING),
        TIMED: ((25 + edition, 7, 3), (0, 0, -2)),
    }[template]


def medals_of(edition):
    """What the goal pays a contributor, and a champion."""
    return 1 + edition, 1000 + edition


def pack(edition):
    def template(name, **more):
        reward, penalty = terms_of(name, edition)
        return {
            "board": name,
            "reward": _grants(reward),
            **({"penalty": _grants(penalty)} if any(penalty) else {}),
        } | more

    ranks = {"stranger": {"from": -(10**6)}, "friend": {"from": RANK_FROM, "reward": _grants(RANK_REWARD)}}
    templates = {
        "errand": template("errand"),
        "hunt": template("hunt", auto_complete=True, objectives={"kills": {"event": "kill", "count": KILLS_PER_HUNT}}),
        TIMED: template(TIMED, time_limit="PT1S"),
        UNUSED: {"board": UNUSED},
    }
    energy = {"start": FULL_ENERGY, "regenerates": {"amount": 1, "every": "PT1S", "up_to": FULL_ENERGY}}
    potion = {"board": "shop", "cost": {"items": {"energy": POTION_COST}}, "reward": {"items": {"potion": 1}}}
    trophy = {
        "board": "trophies",
        "auto_complete": True,
        "objectives": {"kills": {"counter": "kills", "count": KILLS_PER_TROPHY}},
        "reward": {"items": {"trophy": 1}, "resets": {"counters": ["kills"]}},
    }
    took_part, champion = ({"reward": {"items": {"medal": amount}}} for amount in medals_of(edition))
    tiers = {"took_part": took_part, "champion": champion | {"top_percent": CHAMPION_PERCENT}}
    goal = {"event": "kill", "target": GOAL_TARGET, "resets": "* * * * *", "group_by": "squad", "tiers": tiers}
    return {
        "goals": {GOAL: goal},
        "counters": {"kills": {"event": "kill"}},
        "items": {"gold": {}, "medal": {}, "potion": {}, "trophy": {}, "energy": energy},
        "skills": {"combat": {}},
        "factions": {"guild": {"min": -(10**6), "max": 10**6, "ranks": ranks}},
        "boards": {name: {"max_active": 1} for name in templates} | {"shop": {}, "trophies": {"auto_issue": True}},
        "templates": templates | {"potion": potion, "trophy": trophy},
    }


def _grants(amounts):
    names = (("items", "gold"), ("skill_xp", "combat"), ("reputation", "guild"))
    return {group: {id_: amount} for (group, id_), amount in zip(names, amounts, strict=True) if amount}


def script(name, player, rng, issued):
    """Yield (command, JSON fields) for ever. Each command is answered before the next is asked for.

    `issued` holds each player's latest contracts, so that the scripts that share a player race to complete them.
    """
    numbers = count()

    def command(kind, fields, *facts, keyed=True, **more):
        id_ = f"{name}.{next(numbers)}"
        fields["correlation_id"] = id_
        if keyed:
            fields["idempotency_key"] = id_
        return Command(id_, player, kind, *facts, **more), fields

    def issue(template):
        sent, fields = command("issue", {"template_id": template})
        yield sent, fields
        for answer in sent.answers:
            if answer.terms:
                issued[player, template] = answer.terms.id

    def complete(template):
        if contract := issued.get((player, template)):
            yield command("complete", {"contract_instance_id": contract}, contract=contract, keyed=False)

    yield command("register", {}, keyed=False)
    while True:
        roll, amount = rng.random(), rng.randint(1, 60)
        if roll < 0.3:
            yield from issue("errand")
            yield from complete("errand")
        elif roll < 0.4:
            yield from issue("hunt")
        elif roll < 0.6:
            ids = tuple(f"{name}.{next(numbers)}" for _ in range(1 + amount % MOST_KILLS_AT_ONCE))
            # Squads differ in size, so that some do not reach the target.
            squad = f"squad-{int(SQUADS * rng.random() ** 0.4)}"
            fields = {"events": [{"id": id_, "type": "kill"} for id_ in ids], "facts": {"squad": squad}}
            yield command("events", fields, events=ids, squad=squad, keyed=False)
        elif roll < 0.65:
            yield from issue(TIMED)
        elif roll < 0.68:
            yield from complete(TIMED)
        elif roll < 0.74:
            yield command("claim", {"template_id": "potion", "quantity": (bought := 1 + amount % 2)}, quantity=bought)
        elif roll < 0.82:
            yield command("grant", _grants(asked := (amount, amount % 7, 0)), asked)
        elif roll < 0.92:
            yield command("spend", {"items": {"gold": amount * 4}}, (-amount * 4, 0, 0))
        else:
            change = amount % 9 - 3 or 6
            yield command("reputation", {"faction_id": "guild", "amount": change}, (0, 0, change))
