"""Where a webhook may be sent."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from questledger.domain.refusals import RefusalCode, RefusalKind

INVALID_WEBHOOK_URL = RefusalCode("invalid_webhook_url", RefusalKind.INVALID)
PRIVATE_WEBHOOK_TARGET = RefusalCode("private_webhook_target", RefusalKind.INVALID)

MAX_URL_CHARS = 2000

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python call the first two global. The last is how an Azure machine reaches its host.
_ALSO_PRIVATE = tuple(map(ip_network, ("192.0.0.0/24", "3fff::/20", "168.63.129.16/32")))


def host_of(url: str) -> str:
    """The host of a URL that is fit for a webhook."""
    if len(url) > MAX_URL_CHARS:
        raise INVALID_WEBHOOK_URL(f"The URL is longer than {MAX_URL_CHARS} characters.")
    if not url.isprintable() or " " in url or "\\" in url:
        raise INVALID_WEBHOOK_URL("The URL has a space, a backslash or an unprintable character.")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError as error:
        raise INVALID_WEBHOOK_URL(f"The URL cannot be read: {error}.") from error
    if parts.scheme not in ("http", "https") or not host or port == 0:
        raise INVALID_WEBHOOK_URL("The URL needs http:// or https://, a host, and no port of 0.")
    if "@" in parts.netloc:
        raise INVALID_WEBHOOK_URL("The URL has a user name or password. Check each request's signature instead.")
    return host


def require_public(address: str) -> None:
    """Refuse an IP address that is not on the public internet."""
    if not _is_public(ip_address(address)):
        raise PRIVATE_WEBHOOK_TARGET(
            f"{address} is a private, loopback, link-local or reserved address. "
            "To send webhooks there, run the server and its workers with --allow-private-webhooks."
        )


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _ALSO_PRIVATE)
