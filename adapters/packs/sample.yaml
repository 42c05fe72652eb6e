# Cloudwharf: you fly a small cargo airship out of a port that hangs from a cliff.
# This pack uses every feature. docs/packs.md and docs/live-rules.md describe each field.
name: Cloudwharf
description: Haul freight, hunt sky pirates, and choose between the lamp wardens and the smugglers.
timezone: Europe/Lisbon                       # resets, daily caps and windows follow this clock
multiplier_percent: {min: 100, max: 150}      # the game may pay up to half as much again for hard weather

items:
  credits: {name: Credits, max_reward: 20000} # `pack check` fails if one payout could give more
  sailcloth: {name: Sailcloth, max_reward: 20}
  lamp_oil: {name: Lamp oil, max_reward: 20}
  storm_glass: {name: Storm glass, description: A rare instrument., max_reward: 2}
  gilded_figurehead:
    name: Gilded figurehead
    external: true                            # journaled and delivered, but the game's inventory holds it
    meta: {icon: figurehead.png}              # `meta` is yours, on any object
  lift_gas:                                   # energy: it fills by itself, whether or not the player is there
    name: Lift gas
    regenerates: {amount: 1, every: PT6M, up_to: 60}
  regatta_ticket:
    name: Regatta ticket
    resets: &season "0 5 1 */3 *"             # gone when the season ends
  pennants: {name: Pennants, max_reward: 20}

skills:
  piloting: {name: Piloting, max_reward: 500}
  gunnery: {name: Gunnery, max_reward: 500}

factions:
  dockers:
    name: Dockers' Union
    min: -100
    max: 1000
    max_reward: 75
    ranks:
      blacklisted: {from: -100}
      stranger: {from: -20}                   # holds 0, so everyone starts here
      deckhand: {from: 50, reward: {items: {credits: 100}}}       # paid once, ever
      rigger: {from: 250, reward: {items: {credits: 300, sailcloth: 5}}}
      wharfmaster: {from: 700, reward: {items: {credits: 1000, gilded_figurehead: 1}}}
    caps:
      sweep_the_wharf: {up_to: 50}            # odd jobs make you a deckhand and no more
      contract_completion: {per_day: 120}     # by source kind: all contracts together
    diminishing:
      - {from: 250, percent: 75}
      - {from: 700, percent: 50}
  wardens:
    name: Lamp Wardens
    min: -300
    max: 500
    ranks:
      wanted: {from: -300}
      unknown: {from: -30}
      lamplighter: {from: 60, reward: {items: {lamp_oil: 5}}}
      keeper: {from: 300, reward: {items: {credits: 600}, tables: [wreckage]}}
    spillover:
      nightjars: {percent: -50, limit: -150}  # smugglers resent it, but only so far
      dockers: {percent: 20, limit: 250}
  nightjars:
    name: The Nightjars
    min: -300
    max: 500
    ranks:
      marked: {from: -300}
      outsider: {from: -30}
      runner: {from: 60, reward: {items: {credits: 200}}}
      captain: {from: 300, reward: {items: {credits: 600, storm_glass: 1}}}
    spillover:
      wardens: {percent: -50, limit: -150}
  regatta:                                    # a season pass: its ranks are the free track, and pay again each season
    name: Regatta
    min: 0
    max: 600
    resets: *season
    decays: {percent: 1, every: P1D}
    caps:
      "*": {per_day: 60}                      # every source together
    ranks:
      entrant: {from: 0}
      finalist: {from: 150, reward: {items: {pennants: 2}}}
      champion: {from: 500, reward: {items: {pennants: 5}}}

counters:                                     # these count outside any contract
  days_in_port: {name: Days in port, event: login, mode: streak, resets: "0 5 * * *"}
  clouds: {name: Kinds of cloud seen, event: cloud_sighted, mode: distinct, of: kind}
  notices_today:
    name: Notices done today
    ledger_event: contract_completed          # raised by the rules, never by the game
    where: {board: daily}
    resets: "0 5 * * *"

experiments:
  gas_refills: {name: Gas refills, arms: {absent: 1, offered: 1}}

boards:
  main: {name: Story}                         # one slot; everything eligible is on offer
  daily:
    name: Harbour notices
    offers: 3                                 # each player gets their own draw
    max_active: 3
    resets: "0 5 * * *"
    rerolls: 1
    on_reset: withdraw                        # unfinished dailies vanish without a penalty
    grace: PT10M                              # a flight that ended just before the reset still counts
  weekly:
    name: Port effort
    offers: 1
    shared: true                              # the whole port works on the same contract
    resets: "0 5 * * MON"
    on_reset: expire
    grace: PT1H
  bounties:
    name: Bounty office                       # issue here without a template and the generator picks by weight
    max_active: 2
  guild:
    name: Faction work
    max_active: 2
    resets: "0 5 * * *"
    on_reset: keep                            # the reset only renews `max_per_period`
  chandlery:
    name: Chandlery
    client: true                              # a game client may claim here with its own token
    resets: "0 5 * * *"
  logbook:
    name: Logbook
    auto_issue: true                          # nothing here needs accepting
    resets: "0 5 * * *"
    on_reset: keep
  races:
    name: Races
    available: {every: "0 5 * * FRI", for: P3D}         # each weekend
  season:
    name: Regatta season
    resets: *season
    on_reset: claim                           # what was earned and not claimed is paid

reward_tables:
  wreckage:
    name: Pirate wreckage
    entries:
      - {weight: 50, items: {sailcloth: {min: 1, max: 3}}}
      - {weight: 30, items: {lamp_oil: {min: 1, max: 2}}}
      - {weight: 17, items: {credits: {min: 20, max: 50}}}
      - {weight: 3, items: {storm_glass: 1}, pity: 25}            # certain by the 25th roll
  lucky_dip:
    name: Lucky dip
    entries:
      - {weight: 9, items: {pennants: 1}}
      - weight: 1
        tables: [wreckage]                    # a table within a table
        pity: {by: 10, rises_from: 6, step_percent: 15, key: dip}   # likelier from the 6th roll

templates:
  # The story: a chain, a choice between two branches, and one ending.
  intro:
    name: Sign the harbour book
    description: Tie up at Cloudwharf and meet the dockers.
    board: main
    max_completions: 1
    reward:
      items: {credits: 50}
      skill_xp: {piloting: 20}
      reputation: {dockers: 10}
  first_cargo:
    name: First cargo
    requires: {completed: [intro]}
    max_completions: 1
    objectives:
      load: {name: Load three crates, event: crate_loaded, count: 3}
      land: {name: Land at Gull Rock, event: landed, where: {port: gull_rock}, after: load}
    reward:
      items: {credits: 80, sailcloth: 2}
      skill_xp: {piloting: 40}
      reputation: {dockers: 15}
  light_the_beacon:
    name: Light the beacon
    description: Show the wardens where the smugglers land.
    requires: {completed: [first_cargo]}
    excludes: [douse_the_beacon]              # completing either closes the other for good
    max_completions: 1
    objectives:
      light: {event: beacon_lit}
    reward:
      items: {credits: 150, lamp_oil: 3}
      reputation: {wardens: 40}
  douse_the_beacon:
    name: Douse the beacon
    description: Give the Nightjars one dark night.
    requires: {completed: [first_cargo]}
    max_completions: 1
    objectives:
      douse: {event: beacon_doused}
    fail_on: spotted                          # a failed contract can be taken again
    reward:
      items: {credits: 200}
      reputation: {nightjars: 40}
    penalty: {reputation: {wardens: -10}}
  eye_of_the_storm:
    name: The eye of the storm
    requires:                                 # keys at one level must all hold
      rank: {dockers: deckhand}
      skill_xp: {piloting: 300}
      any:
        - completed: [light_the_beacon]
        - completed: [douse_the_beacon]
    requires_to_complete:
      items: {storm_glass: 1}                 # held, not spent
    max_completions: 1
    multiplier_percent: {min: 100, max: 200}  # overrides the pack's
    objectives:
      climb: {name: Reach 4000 m in one climb, event: climbed, count: 4000, mode: best}
    reward:
      items: {credits: 600}
      skill_xp: {piloting: 200}
      reputation: {dockers: 30}
  message_in_a_kite:
    name: Message in a kite
    hidden: true                              # never shown; the game issues it by name when the kite is found
    max_completions: 1
    reward:
      items: {credits: 75}

  # Dailies: three of these a day, with counts and pay rolled for each offer.
  mail_run:
    name: Mail run
    board: daily
    weight: 4
    max_per_period: 1
    auto_complete: true                       # pays as soon as the last event arrives
    objectives:
      deliver: {event: parcel_delivered, count: {min: 3, max: 6}}
    reward:
      items: {credits: {min: 40, max: 60}}
      skill_xp: {piloting: 20}
      reputation: {dockers: 6}
  eggs_for_the_abbey:
    name: Eggs for the abbey
    board: daily
    weight: 3
    max_per_period: 1
    auto_complete: true
    objectives:
      gently:
        name: Land three times in a row without a bump
        event: landed
        count: 3
        reset_on: {event: hull_damaged, where: {cause: [rock, mast]}}
    reward:
      items: {credits: {min: 50, max: 70}}
      skill_xp: {piloting: 30}
      reputation: {dockers: 6}
  target_practice:
    name: Target practice
    board: daily
    weight: 3
    max_per_period: 1
    auto_complete: true
    objectives:
      far: {event: balloon_popped, where: {distance: {min: 80}}, count: {min: 5, max: 10}}
    reward:
      items: {credits: {min: 30, max: 50}}
      skill_xp: {gunnery: 30}
  mend_the_windsocks:
    name: Mend the windsocks
    board: daily
    weight: 2
    requires: {completed: [first_cargo]}
    max_per_period: 1
    objectives:
      cloth: {hand_in: sailcloth, count: 2}   # spends the items
    reward:
      items: {credits: {min: 60, max: 80}}
      reputation: {dockers: 10}
  night_ferry:
    name: Night ferry
    board: daily
    weight: 2
    requires:
      facts: {level: {min: 5}}                # what the game knows, sent with the request
    max_per_period: 1
    objectives:
      ferry:
        event: passenger_landed
        where: {night: true}
        count: 4
        fail_on: passenger_lost
    reward:
      items: {credits: {min: 70, max: 90}}
      skill_xp: {piloting: 35}
    penalty: {reputation: {dockers: -5}}

  # The weekly: one of these for everyone.
  harvest_airlift:
    name: Harvest airlift
    board: weekly
    max_per_period: 1
    auto_complete: true
    objectives:
      haul: {name: Haul grain by the kilo, event: grain_hauled, count: {min: 2000, max: 3000}}
    reward:
      items: {credits: 300}
      skill_xp: {piloting: 100}
      reputation: {dockers: 30}
      tables: [wreckage]
  break_the_blockade:
    name: Break the blockade
    board: weekly
    max_per_period: 1
    auto_complete: true
    objectives:
      ships: {event: ship_downed, count: {min: 12, max: 18}}
    reward:
      items: {credits: 300}
      skill_xp: {gunnery: 100}
      reputation: {dockers: 30}
      tables: [wreckage]

  # Bounties. The anchor shares terms between them; each overrides what differs.
  bounty_skiffs: &bounty
    name: Pirate skiffs
    board: bounties
    weight: 6
    time_limit: PT2H
    cooldown: PT4H
    objectives:
      hunt: {event: ship_downed, where: {class: [skiff, glider]}, count: {min: 2, max: 5}}
    reward:
      items: {credits: {min: 25, max: 45}}
      skill_xp: {gunnery: 15}
      tables: [wreckage]
    penalty:                                  # on abandon, failure or expiry
      items: {credits: -10}
      reputation: {dockers: -2}
  bounty_corsair:
    <<: *bounty
    name: A corsair captain
    weight: 2
    cooldown: PT20H
    requires:
      all:
        - completed: {bounty_skiffs: 3}
        - skill_xp: {gunnery: {min: 100}}
    objectives:
      escort: {event: ship_downed, where: {class: skiff}, count: 2}
      captain: {event: ship_downed, where: {class: corsair}, after: [escort]}
    reward:
      items: {credits: {min: 80, max: 120}}
      skill_xp: {gunnery: 50}
      tables: [wreckage, wreckage]            # two rolls
  bounty_ghost_ship:
    <<: *bounty
    name: The ghost ship
    weight: 1
    cooldown: P7D
    available: {from: 2025-10-01, until: 2045-11-01}    # a window, in the pack's time zone
    objectives:
      hunt: {event: ship_downed, where: {class: ghost}}
    reward:
      items: {credits: 150}
      skill_xp: {gunnery: 60}

  # Faction work: the grind toward ranks.
  sweep_the_wharf:
    name: Sweep the wharf
    board: guild
    max_per_period: 3
    reward:
      items: {credits: 10}
      reputation: {dockers: 4}
  heavy_freight:
    name: Heavy freight
    board: guild
    requires:
      standing: {dockers: 50}
    max_per_period: 2
    objectives:
      load: {event: crate_loaded, count: 8}
    reward:
      items: {credits: 35}
      skill_xp: {piloting: 15}
      reputation: {dockers: 12}
  fill_the_lamps:
    name: Fill the lamps
    board: guild
    requires:
      completed: [first_cargo]
      not: {rank: {nightjars: runner}}
    max_per_period: 2
    objectives:
      oil: {hand_in: lamp_oil}
    reward:
      items: {credits: 40}
      reputation: {wardens: 20}
  run_dark:
    name: Run dark
    board: guild
    requires:
      completed: [first_cargo]
      rank: {wardens: {max: unknown}}
    max_per_period: 2
    time_limit: PT1H
    objectives:
      drop: {event: parcel_delivered, where: {contraband: true}, count: 2}
    fail_on: [spotted]
    reward:
      items: {credits: 45}
      reputation: {nightjars: 12}
    penalty:
      items: {credits: -25}
      reputation: {wardens: -8}

  # An odd job that a game client takes and claims by itself, as the demo's game does.
  stock_the_shop:
    name: Stock the shop
    board: chandlery
    max_per_period: 2
    objectives:
      load: {name: Crates loaded, event: crate_loaded, count: 3}
    reward: {items: {credits: 25}}

  # The shop. A claim takes the cost and pays the reward in one call.
  morning_tea:
    name: Morning tea
    board: chandlery
    max_per_period: 1
    reward: {items: {credits: 5}}
  sightseeing:
    name: Fly a sightseer round the cliff
    board: chandlery
    cost: {items: {lift_gas: 20}}
    reward: {items: {credits: 5}}
  buy_lucky_dip:
    name: Lucky dip
    board: chandlery
    cost: {items: {credits: 25}}
    max_per_period: 2                         # the day's stock
    reward: {tables: [lucky_dip]}
  buy_gas:
    name: A cylinder of gas
    board: chandlery
    requires: {experiment: {gas_refills: offered}}      # half of the players see it
    cost: {items: {pennants: 3}}
    max_per_period: 1
    reward: {items: {lift_gas: 30}}
  buy_ticket:
    name: Regatta ticket
    board: chandlery
    requires: {rank: {dockers: deckhand}, items: {regatta_ticket: {max: 0}}}
    cost: {items: {credits: 400}}
    max_per_period: 1
    reward: {items: {regatta_ticket: 1}}
  purser_chest:
    name: The purser's chest
    board: chandlery
    requires: {counters: {notices_today: 3}}
    max_per_period: 1
    reward:
      choose:                                 # the claim names one
        cloth: {items: {sailcloth: 1}}
        oil: {items: {lamp_oil: 1}}
        gas: {items: {lift_gas: 20}}

  # The logbook: a streak and an achievement, which the game's events alone complete.
  regular_face:
    name: A regular face
    board: logbook
    max_per_period: 1
    auto_complete: true
    objectives:
      streak: {name: Three days in a row, counter: days_in_port, count: 3}
    reward: {items: {pennants: 1}}
  cloud_atlas:
    name: Cloud atlas
    board: logbook
    max_completions: 1
    auto_complete: true
    objectives_needed: 1                      # either will do
    objectives:
      kinds: {name: See ten kinds of cloud, counter: clouds, count: 10}
      rare: {name: Sketch twelve storm clouds, event: cloud_sketched, where: {weather: {not: fair}}, count: 12}
    reward: {items: {pennants: 3}}

  # The regatta: a generated race with an entry fee, a premium tier, and a prestige.
  buoy_race:
    name: Round {buoys} buoys off {place}
    board: races
    parameters: {buoys: {min: 3, max: 6}, place: [Gull Rock, Abbey Point]}    # rolled for each offer
    cost: {items: {lift_gas: 20}}
    auto_complete: true
    objectives:
      round: {event: buoy_rounded, where: {place: {parameter: place}}, count: {formula: buoys}}
    reward:
      items: {credits: {formula: 10 + 5 * buoys}}
      reputation: {regatta: 30}
  finalists_box:
    name: The finalists' box
    board: season
    requires: {rank: {regatta: finalist}, items: {regatta_ticket: 1}}
    max_per_period: 1
    reward: {items: {storm_glass: 1, pennants: 5}}
  retire_the_cup:
    name: Retire the cup
    board: races
    requires: {rank: {regatta: champion}}
    reward:
      items: {pennants: 10}
      resets: {factions: [regatta]}           # back to the start, and the ranks pay again

# Everyone's kills add up. If the total reaches the target within the week, each player gets the last tier that they meet.
goals:
  clear_the_skies:
    name: Clear the skies
    event: ship_downed
    target: 20000
    resets: "0 4 * * 1"
    tiers:
      took_part: {contributed: 3, reward: {items: {credits: 60}}}
      ace: {top_percent: 10, contributed: 3, reward: {items: {credits: 200}}}

# What a forecast must show before this pack is published. Try `questledger pack check --simulate`.
expectations:
  no_early_fortunes:
    at_most_percent: 5
    reach: {items: {credits: 10000}}
    by_day: 7
  no_windfalls:                               # catches stray zeros in a reward
    at_most_percent: 1
    where: best_day_credits >= 3000           # any outcome expression
    by_day: 14
  steady_wages:
    mean: earned_credits / played_minutes
    given: played_minutes > 0
    at_least: 5
    at_most: 13
    by_day: 14
  most_become_deckhands:
    at_least_percent: 65
    reach: {rank: {dockers: deckhand}}
    by_day: 7
  always_something_to_do:
    at_most_percent: 2
    where: empty_sessions > 0
    given: played_minutes < 840               # under an hour a day
    by_day: 14
