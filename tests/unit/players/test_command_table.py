import pytest

from questledger.domain.players import commands
from questledger.domain.players.rules.registry import RULES, decides
from questledger.domain.services.command_table import COMMANDS, check_complete


def test_a_command_without_a_row_is_named(monkeypatch):
    monkeypatch.delitem(COMMANDS, commands.Void)
    with pytest.raises(TypeError, match="Void has no row"):
        check_complete()


def test_a_command_without_a_rule_is_named(monkeypatch):
    monkeypatch.delitem(RULES, commands.Spend)
    with pytest.raises(TypeError, match="Spend has no rule"):
        check_complete()


def test_a_command_cannot_have_two_rules():
    with pytest.raises(TypeError, match="Spend already has a rule"):
        decides(commands.Spend)(lambda pending, command: None)
