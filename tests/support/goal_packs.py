"""Packs with shared goals."""

PACK = """
items: {gold: {}}
goals:
  siege:
    event: kill
    where: {kind: orc}
    target: 100
    available: {from: 2030-01-01, until: 2030-01-08}
    tiers:
      took_part: {contributed: 5, reward: {items: {gold: 1}}}
      champion: {top_percent: 25, reward: {items: {gold: 10}}}
"""


DAILY = PACK.replace("available: {from: 2030-01-01, until: 2030-01-08}", 'resets: "0 4 * * *"\n    group_by: guild')
