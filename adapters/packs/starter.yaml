# A Questledger pack. Only ids are required. After each edit, run `questledger pack check` on this file.
timezone: UTC

items:
  gold: {name: Gold}

skills:
  combat: {name: Combat}

factions:
  village:
    ranks:
      stranger: {from: -100}
      friend: {from: 25, reward: {items: {gold: 100}}}    # paid once, ever

boards:
  main: {max_active: 1}
  daily: {max_active: 2, offers: 2, resets: "0 4 * * *"}  # a new draw at 04:00

templates:
  # With no objectives, a contract is completed when your game says so.
  meet_the_mayor:
    name: Meet the mayor
    max_completions: 1
    reward:
      items: {gold: 20}
      reputation: {village: 10}

  # Objectives are advanced by the events that your game reports.
  cull_the_wolves:
    name: Cull the wolves
    board: daily
    requires: {completed: [meet_the_mayor]}
    max_per_period: 1
    auto_complete: true
    objectives:
      wolves: {event: enemy_defeated, where: {kind: wolf}, count: {min: 3, max: 5}}
    reward:
      items: {gold: {min: 10, max: 20}}
      skill_xp: {combat: 15}
      reputation: {village: 5}
