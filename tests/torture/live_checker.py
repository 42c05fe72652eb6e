"""Checks energy, purchases and trophies by the run's evidence, with its own arithmetic for time."""

from datetime import timedelta

from tests.torture.game import FULL_ENERGY, KILLS_PER_TROPHY, POTION_COST

TICK = timedelta(seconds=1)


def live_faults(entries, commands, holdings):
    """Yield (kind, detail) for one player's entries, given in order."""
    energy, potions, kills, tick_at, held = FULL_ENERGY, 0, 0, None, (0, 0, 0)
    for entry in entries:
        while tick_at and tick_at <= entry.at:
            energy += 1
            tick_at = tick_at + TICK if energy < FULL_ENERGY else None
        if bought := commands[entry.command].quantity if entry.command in commands else 0:
            energy, potions, tick_at = energy - bought * POTION_COST, potions + bought, tick_at or entry.at + TICK
        kills += len(entry.events)
        held = tuple(map(sum, zip(held, entry.live, strict=True)))
        if held != (due := (energy, potions, kills // KILLS_PER_TROPHY)) or energy < 0:
            yield "wrong amount", f"entry {entry.seq} leaves {held} energy, potions and trophies, and {due} were due"
            return
    if holdings.live != (shown := (potions, kills // KILLS_PER_TROPHY, kills % KILLS_PER_TROPHY)):
        yield "wrong balance", f"has {holdings.live} potions, trophies and kills, and {shown} are due"
