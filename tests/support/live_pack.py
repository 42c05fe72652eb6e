"""A pack that uses every rule of a live game, and has nothing to warn about."""

LIVE_PACK = """
items:
  gold: {max_reward: 1000}
  premium: {resets: "0 5 1 */3 *"}
  energy: {start: 50, regenerates: {amount: 1, every: PT5M, up_to: 100}}
  snowflakes: {resets: [2031-01-15T10:00:00]}
factions:
  dockers:
    decays: {percent: 2, every: P1D, toward: 0}
    caps: {"*": {per_day: 50, resets: "0 17 * * *"}}
  season: {min: 0, max: 20000, resets: "0 5 1 */3 *", ranks: {tier_1: {from: 1000, reward: {items: {gold: 50}}}}}
counters:
  wolves: {event: enemy_defeated, where: {kind: wolf}}
  species: {event: enemy_defeated, mode: distinct, of: kind}
  logins: {event: login, mode: streak, resets: "0 4 * * *"}
  dailies: {ledger_event: contract_completed, where: {board: daily}, resets: "0 4 * * *"}
experiments:
  richer_hauls: {arms: {plain: 3, rich: 1}}
boards:
  main: {}
  daily: {auto_issue: true, offers: 5, resets: "0 4 * * *"}
  shop: {resets: "0 4 * * *", client: true}
  pass: {resets: "0 5 1 */3 *", on_reset: claim}
  festival: {available: {every: "0 10 20 12 *", for: P14D}}
reward_tables:
  rare: {entries: [{items: {premium: 1}}, {weight: 3, items: {gold: 900}}]}
  banner:
    entries:
      - {weight: 6, tables: [rare], pity: {by: 90, rises_from: 74, step_percent: 6, key: five_star}}
      - {weight: 994, items: {gold: 1}}
templates:
  pull: {board: shop, cost: {items: {gold: 160}}, reward: {tables: [banner]}}
  cull:
    board: daily
    max_per_period: 5
    auto_complete: true
    objectives: {hunt: {event: enemy_defeated, count: 3}}
    reward: {reputation: {season: 100, dockers: 5}}
  chest:
    board: shop
    max_per_period: 1
    requires: {counters: {dailies: 5}}
    reward: {choose: {coins: {items: {gold: 500}}, rest: {items: {energy: 50}}}}
  premium_1:
    board: pass
    max_per_period: 1
    requires: {rank: {season: tier_1}, items: {premium: 1}}
    reward: {items: {gold: 200}}
  wolfbane: {max_completions: 1, objectives: {hunt: {counter: wolves, count: 100}}}
  naturalist: {max_completions: 1, objectives: {find: {counter: species, count: 10}}}
  week: {requires: {counters: {logins: 7}}, reward: {resets: {counters: [logins]}}}
  prestige: {requires: {standing: {dockers: 100}}, reward: {resets: {factions: [dockers]}}}
  snowball: {board: festival, objectives: {throw: {event: thrown}}, reward: {items: {snowflakes: 5}}}
  haul:
    requires: {experiment: {richer_hauls: rich}}
    cost: {items: {energy: 10}}
    parameters: {crates: {min: 10, max: 99}, port: [gull_rock, abbey]}
    name: {en: "Haul {crates} crates to {port}", de: "Bringe {crates} Kisten nach {port}"}
    objectives:
      deliver: {event: delivered, where: {port: {parameter: port}}, count: {formula: crates}}
    reward: {items: {gold: {formula: 40 + 9 * crates}}}
"""
