name: Second edition
timezone: Europe/Berlin
multiplier_percent: {min: 50, max: 300}
meta: {edition: 2, notes: [größer, 1.5, null]}
items:
  gold: {name: Gold, max_reward: 100000}
  ore:
  gem:
  chip: {external: true}
skills:
  combat:
  trade: {name: Trade}
factions:
  guild:
    ranks:
      stranger: {from: -100}
      friend: {from: 20, reward: {items: {gold: 100, chip: 1}, tables: [chest]}}
      hero: {from: 70, reward: {items: {gem: 5}}}
    spillover: {bandits: {percent: -50, limit: -30}}
    caps: {gift: {up_to: 90, per_day: 12}}
    diminishing: [{from: 50, percent: 50}]
  bandits: {min: -50, max: 50}
boards:
  main: {max_active: 12}
  daily: {max_active: 2, offers: 3, rerolls: 2, resets: "0 4 * * *", grace: PT10M}
  weekly: {offers: 2, shared: true, resets: "0 4 * * 1", on_reset: withdraw}
  wanted: {offers: 2, available: {from: 2030-01-01, until: 2040-01-01T00:00:00Z}}
reward_tables:
  chest:
    name: Chest
    entries:
      - {weight: 60, items: {gold: {min: 1, max: 10}}}
      - {weight: 30, items: {ore: {min: 0, max: 9}}, skill_xp: {trade: 2}, reputation: {bandits: {min: 1, max: 3}}}
      - {weight: 8, pity: 5, items: {chip: 1}}
      - {weight: 2, pity: 9, items: {gem: 1}}
templates:
  errand:
    reward:
      items: {gold: {min: 1, max: 9}}
      skill_xp: {trade: {min: 1, max: 9}}
      reputation: {guild: {min: 4, max: 8}}
      tables: [chest]
    penalty: {items: {gold: -5}, skill_xp: {trade: -1}, reputation: {guild: -2}}
  hunt:
    name: Wolf hunt
    time_limit: P5D
    cooldown: P2D
    auto_complete: true
    multiplier_percent: {min: 100, max: 200}
    fail_on: [desert, {event: crime, where: {severity: {min: 3}}}]
    objectives:
      wolves:
        event: kill
        where: {kind: wolf, level: {min: 2, max: 9}, zone: [north, 7, true], tame: false, tier: 3}
        count: 12
        reset_on: death
      shot: {event: score, mode: best, count: 100, after: wolves, fail_on: {event: cheat, where: {proved: true}}}
    reward: {items: {gold: 7}, skill_xp: {combat: 30}, reputation: {guild: 15}, tables: [chest, chest]}
    penalty: {items: {gold: -20}, reputation: {guild: -5}}
  supply:
    objectives:
      ore: {hand_in: ore, count: 3}
    reward: {items: {gold: 17}}
  trial:
    requires: &gate
      completed: [errand]
      standing: {guild: 1, bandits: {max: 40}}
      rank: {guild: {min: stranger, max: hero}}
      skill_xp: {trade: {min: 1, max: 9000}, combat: 0}
      items: {gold: 1, gem: {max: 500}}
      facts: {level: {min: 10}, class: [mage, monk], online: true, realm: eu, season: 2}
      all: [{completed: {errand: 1, supply: {max: 50}}}, {rank: {guild: stranger}}]
      any: [{items: {gem: 400}}, {skill_xp: {trade: 1}}]
      not: {facts: {banned: true}}
    requires_to_complete: *gate
    reward: {items: {gem: 3}}
  loyal: {excludes: [traitor], max_completions: 1, reward: {reputation: {guild: 25}}}
  traitor: {reward: {reputation: {bandits: 25}}, penalty: {reputation: {bandits: -4}}}
  rush: {hidden: true, time_limit: PT1H, reward: {items: {gold: 9}}, penalty: {items: {gold: -3}, reputation: {guild: -1}}}
  held: {reward: {items: {gold: 50}}}
  daily_1: &daily
    board: daily
    max_per_period: 1
    reward: {items: {gold: {min: 1, max: 500}}}
    penalty: {items: {gold: -1}}
  daily_2: *daily
  daily_3: *daily
  daily_4: *daily
  daily_5: {<<: *daily, weight: 3}
  daily_6: *daily
  weekly_1: &weekly
    board: weekly
    objectives:
      win: {event: win, count: {min: 2, max: 20}}
    reward: {items: {gold: {min: 500, max: 900}}}
    penalty: {items: {gold: -50}}
  weekly_2: *weekly
  weekly_3: *weekly
  weekly_4: *weekly
  wanted_1: &wanted {board: wanted, reward: {items: {gold: 11}}}
  wanted_2: *wanted
  wanted_3: *wanted
  wanted_4: *wanted
