"""What a form did, told once on the page that follows it. A cookie carries it, so a reload does not repeat it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Literal

import msgspec

COOKIE = "questledger_notice"
LIFETIME_S = 60

# A browser drops a cookie of over 4 KB.
_MAX_CHARS = 500


class Notice(msgspec.Struct, frozen=True, array_like=True):
    """One message."""

    text: str
    tone: Literal["good", "warn"] = "good"

    def as_cookie(self) -> str:
        """The value of its cookie."""
        return urlsafe_b64encode(msgspec.json.encode((self.text[:_MAX_CHARS], self.tone))).decode().rstrip("=")


def notice_in(cookie: str) -> Notice | None:
    """The notice that a cookie holds, if it is one."""
    try:
        return msgspec.json.decode(urlsafe_b64decode(cookie + "=="), type=Notice)
    except (ValueError, msgspec.DecodeError):
        return None
