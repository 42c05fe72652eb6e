"""Which pack a starting server puts in force."""

from functools import cache

from dishka import AsyncContainer
from msgspec import Struct

from questledger.adapters.packs import SAMPLE_PACK, read_pack
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.publisher import SAMPLE_REASON, Proposal, Publisher
from questledger.domain.views.effects import Effect


class InForce(Struct, frozen=True):
    """The pack that a server starts on. `passed_over` means that the one it was given is an earlier version."""

    version: int
    digest: str
    passed_over: bool
    effects: list[Effect] = []

    @property
    def is_sample(self) -> bool:
        """Whether it is the sample pack."""
        return self.digest == pack_document(sample_pack())[1]


@cache
def sample_pack() -> Pack:
    """The sample pack, parsed once."""
    return read_pack(SAMPLE_PACK)


async def activate_pack(
    container: AsyncContainer, pack: Pack | None, *, force: bool = False, is_tested: bool = False
) -> InForce:
    """Publish the pack only if it is new to the database, so that a restart never rolls content back."""
    packs, publisher = await container.get(Packs), await container.get(Publisher)
    if pack is None and (versions := await packs.versions()):
        return InForce(len(versions), versions[-1].digest, passed_over=False)
    content = pack or sample_pack()
    is_sample = bool(content.expectations) and content == sample_pack()
    proposal = Proposal("serve", SAMPLE_REASON if is_sample else None, force=force)
    published = await publisher.publish(content, proposal, only_unseen=True, is_tested=is_tested or is_sample)
    current = published.current
    passed_over = pack is not None and current.digest != packs.digest_of(pack)
    return InForce(current.version, current.digest, passed_over, published.effects)
