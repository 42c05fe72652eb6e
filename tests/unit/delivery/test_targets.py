"""The rules alone: nothing here is resolved or dialled."""

import pytest

from questledger.domain.refusals import Refused
from questledger.domain.services.delivery.targets import host_of, require_public

PRIVATE = """
127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 169.254.169.254 100.64.0.1 192.0.0.192
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1
::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_an_address_off_the_public_internet_is_refused(address):
    with pytest.raises(Refused, match="--allow-private-webhooks"):
        require_public(address)


@pytest.mark.parametrize("address", ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::b00:1"])
def test_a_public_address_passes(address):
    assert require_public(address) is None


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "needs http"),
        ("game.example/hook", "needs http"),
        ("file:///hook", "needs http"),
        ("http://game.example:0/", "port of 0"),
        ("http://game.example:99999/", "cannot be read"),
        ("http://[::1/", "cannot be read"),
        ("http://game..example/", "cannot be read"),
        ("http://me:word@game.example/", "password"),
        ("http://game.example/\r\nx: y", "unprintable"),
        ("http://game.example\\x/", "backslash"),
        ("http://game.example/" + "a" * 2000, "longer than"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_an_unfit_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(Refused, match=cause):
        host_of(url)


def test_a_fit_url_gives_its_host():
    assert host_of("HTTPS://Game.Example:8443/hook?token=a@b") == "game.example"
