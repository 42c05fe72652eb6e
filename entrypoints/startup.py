"""Which pack a starting server puts in force."""

from functools import cache

from dishka import AsyncContainer
from msgspec import Struct

from questledger.adapters.packs import SAMPLE_PACK, read_pack
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.services.packs.packs import Packs


class InForce(Struct, frozen=True):
    """The pack that a server starts on. `passed_over` means that the one it was given is an earlier version."""

    version: int
    digest: str
    passed_over: bool

    @property
    def is_sample(self) -> bool:
        """Whether it is the sample pack."""
        return self.digest == pack_document(sample_pack())[1]


@cache
def sample_pack() -> Pack:
    """The sample pack, parsed once."""
    return read_pack(SAMPLE_PACK)


async def activate_pack(container: AsyncContainer, pack: Pack | None) -> InForce:
    """Publish the pack only if it is new to the database, so that a restart never rolls content back."""
    packs = await container.get(Packs)
    if pack is None and (versions := await packs.versions()):
        current = versions[-1]
    else:
        current = (await packs.publish(pack or sample_pack(), "serve", only_unseen=True)).current
    passed_over = pack is not None and current.digest != pack_document(pack)[1]
    return InForce(current.version, current.digest, passed_over)
