"""A realistic pack of any size."""

FACTIONS = 12
MATERIALS = 200
TABLES = 20
CHAPTER = 25

BOARDS = """\
boards:
  main: {max_active: 5}
  daily: {max_active: 3, offers: 4, resets: "0 4 * * *", rerolls: 1, grace: PT10M}
  weekly: {max_active: 2, offers: 2, shared: true, resets: "0 4 * * MON"}
  bounties: {max_active: 50}
"""


def benchmark_pack(templates: int) -> str:
    """YAML with, in every ten templates, two story steps, four dailies, a weekly and three bounties.

    `main` and `bounties` are open boards, `daily` is drawn per player and `weekly` is shared. Story steps form
    chapters of 25. Bounties have no gate, cooldown or limit, and are advanced by `enemy_defeated` events.
    """
    parts = ["timezone: Europe/Berlin\nitems:\n  credits: {max_reward: 5000}\n"]
    parts += [f"  material_{n}: {{name: Material {n}}}\n" for n in range(MATERIALS)]
    parts += ["skills: {combat: {}, travel: {}}\nfactions:\n", *map(_faction, range(FACTIONS)), BOARDS]
    parts += ["reward_tables:\n", *map(_table, range(TABLES)), "templates:\n"]
    kinds = [_story, _daily, _bounty, _daily, _bounty, _story, _daily, _bounty, _daily, _weekly]
    parts += [kinds[n % 10](n) + _reward(n) for n in range(templates)]
    return "".join(parts)


def _faction(n):
    return f"""\
  faction_{n}:
    min: -1000
    max: 1000
    ranks:
      neutral: {{from: -1000}}
      liked: {{from: 100, reward: {{items: {{credits: 100}}}}}}
      honoured: {{from: 600, reward: {{items: {{credits: 500}}}}}}
    spillover: {{faction_{(n + 1) % FACTIONS}: {{percent: -25}}}}
"""


def _table(n):
    return f"""\
  loot_{n}:
    entries:
      - {{weight: 80, items: {{material_{n}: {{min: 1, max: 4}}}}}}
      - {{weight: 18, items: {{credits: 50}}}}
      - {{weight: 2, items: {{material_{n + TABLES}: 1}}, pity: 40}}
"""


def _story(n):
    gate = f"    requires: {{completed: [story_{n - 5}]}}\n" if n // 5 % CHAPTER else ""
    return f"""\
  story_{n}:
    name: Story step {n}
    description: Travel to site {n}, then deal with whoever is waiting there.
{gate}    max_completions: 1
    objectives:
      travel: {{event: site_reached, where: {{site: site_{n}}}}}
      fight: {{event: enemy_defeated, count: {1 + n % 4}, after: travel}}
"""


def _daily(n):
    gate = f"""\
    requires:
      facts: {{level: {{min: {1 + n % 30}}}}}
      any: [{{standing: {{faction_{n % FACTIONS}: {n % 50}}}}}, {{skill_xp: {{combat: {{min: {n % 900}}}}}}}]
"""
    return _repeating("daily", n) + (gate if n % 10 > 1 else "")


def _weekly(n):
    return _repeating("weekly", n)


def _repeating(board, n):
    return f"""\
  {board}_{n}:
    name: Patrol {n}
    board: {board}
    weight: {1 + n % 7}
    max_per_period: 1
    auto_complete: true
    objectives:
      patrol:
        event: enemy_defeated
        where: {{kind: [kind_{n % 40}, kind_{n % 40 + 1}], distance: {{min: {n % 60}}}}}
        count: {{min: 3, max: {4 + n % 6}}}
"""


def _bounty(n):
    return f"""\
  bounty_{n}:
    name: Bounty {n}
    board: bounties
    weight: {1 + n % 5}
    time_limit: PT{1 + n % 12}H
    objectives:
      hunt: {{event: enemy_defeated, where: {{kind: kind_{n % 40}}}, count: {2 + n % 8}}}
    penalty: {{reputation: {{faction_{n % FACTIONS}: -2}}}}
"""


def _reward(n):
    return f"""\
    reward:
      items: {{credits: {{min: {20 + n % 50}, max: {80 + n % 90}}}, material_{n % MATERIALS}: {1 + n % 3}}}
      skill_xp: {{combat: {10 + n % 40}}}
      reputation: {{faction_{n % FACTIONS}: {1 + n % 9}}}
      tables: [loot_{n % TABLES}]
"""
