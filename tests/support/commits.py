"""Steps that tests of the support services share."""

from questledger.domain.players import commands as c
from questledger.domain.ports.ledger import Writer


async def finish(stack, player_id, template_id="escort"):
    contract_id = (await stack.run(c.Issue(player_id, template_id))).contract.contract_instance_id
    await stack.run(c.Complete(player_id, contract_id))
    return contract_id


async def before_next_commit(stack, act):
    """Do something between the next round's decision and its commit."""
    writer = await stack.get(Writer)
    commit = writer.commit

    async def interrupted(*arguments):
        writer.commit = commit
        await act()
        return await commit(*arguments)

    writer.commit = interrupted
