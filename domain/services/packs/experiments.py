"""Keeps an experiment's arms as they were first published, so that no player ever changes arm."""

from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Renames
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.packs.packs import Packs

EXPERIMENT_CHANGED = RefusalCode("experiment_changed", RefusalKind.INVALID)


async def check_arms(packs: Packs, latest: int, pack: Pack, known: Renames, renames: Renames) -> None:
    """Refuse a pack that gives an experiment other arms or weights than any version did, under any of its ids."""
    unchecked = {id_: renames.ids("experiments", id_) for id_ in pack.experiments}
    for version in range(latest, 0, -1):
        if not unchecked:
            return
        for old_id, old in (await packs.get(version)).experiments.items():
            if (id_ := renames.current("experiments", old_id)) not in unchecked:
                continue
            if old.arms != pack.experiments[id_].arms:
                arms = ", ".join(f"{arm}: {weight}" for arm, weight in old.arms.items())
                raise EXPERIMENT_CHANGED(
                    f"experiments.{id_}: version {version} has the arms {{{arms}}}. Arms and their "
                    "weights cannot change, because players would move between them. Give it a new id.",
                    experiment_id=id_,
                    version=version,
                )
            # That version was compared with those before it, unless `formerly` now adds another id.
            if version == latest and set(known.ids("experiments", old_id)) >= {*unchecked[id_]}:
                del unchecked[id_]
