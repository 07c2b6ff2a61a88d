"""WhatsApp's ids, and the tag by which a status names its ask."""

import base64
import re
from typing import NamedTuple

from askwire._rules.chats.buttons import REF_PATTERN

PHONE_NUMBER = re.compile(r"[1-9][0-9]{6,14}")
SCOPED_ID = re.compile(r"[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]{1,128}")

_TRAILING_TOKEN = re.compile(rb"([0-9A-Fa-f]{16,64})\x00?\Z")
_TAG = re.compile(rf"aw1:({REF_PATTERN}):([01])([01])([01]):([!-~]{{1,200}})")


def token_of(message_id: str) -> str:
    """Return the stable part of a message's id, or the whole id if it has an unknown form.

    The rest holds the person's phone number or their business-scoped id, and a quote may use the other.
    """
    try:
        packed = base64.b64decode(message_id.removeprefix("wamid.") + "==")
    except ValueError:
        return message_id
    found = _TRAILING_TOKEN.search(packed)
    return found[1].decode() if found else message_id


class Tag(NamedTuple):
    """Sent with each part of a question. Statuses echo it, and may arrive before the send returns."""

    ref: str
    chat: str
    # Whether this is the message to answer, and not an earlier part.
    last: bool
    fallback: bool
    template: bool = False

    def encode(self) -> str:
        return f"aw1:{self.ref}:{self.last:d}{self.fallback:d}{self.template:d}:{self.chat}"

    @classmethod
    def decode(cls, data: str) -> "Tag | None":
        found = _TAG.fullmatch(data)
        return cls(found[1], found[5], *(flag == "1" for flag in found.group(2, 3, 4))) if found else None
