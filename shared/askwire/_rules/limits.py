"""The limits that no config changes, and the timeout rules."""

import math

MAX_TEXT_CHARS = 4_000
MAX_ANSWER_CHARS = 40_000
MAX_TARGET_CHARS = 320
MAX_KEY_CHARS = 512
MAX_CHOICES = 10
MAX_LABEL_CHARS = 75
MAX_LINKS = 5
MAX_URL_CHARS = 1_000
MAX_FIELDS = 25
MAX_FIELD_CHARS = 500
MAX_FILES = 5
# For the code and files of one request. In base64, this fits in a Lambda request.
MAX_CONTENT_BYTES = 4 * 1024 * 1024
# Telegram lets a bot download no more than this.
MAX_INBOUND_FILE_BYTES = 20 * 1024 * 1024
MAX_INBOUND_FILES = 10
MAX_PEOPLE = 200
MAX_MENTIONS = 20
MAX_QUORUM = 20
MAX_ESCALATIONS = 5
MAX_WAITERS = 25
MAX_CONTEXT_BYTES = 8 * 1024
MAX_CONTEXT_DEPTH = 16
MAX_WEBHOOK_BYTES = 4 * 1024 * 1024
# Room for the largest content as base64, inside Lambda's 6 MiB.
MAX_HTTP_BODY_BYTES = 6_000_000
# Room for Slack's 40,000 characters at four bytes each, inside Step Functions' 256 KiB.
MAX_REPLY_BYTES = 170_000

DEFAULT_TIMEOUT_S = 120.0
DEFAULT_TIMEOUT_CAP_S = 3600.0
LONGEST_TIMEOUT_S = 30 * 86_400
KEY_JOINS_FOR_S = 3600
# A blocking `ask` call is about to return the answer, so the asker's inbox hides it for this long.
# If that call has died, the answer then appears as ordinary mail. Installed clients rely on this bound.
HIDE_ANSWER_S = 5


def timeout_or_default(value: object) -> float:
    """Return the value if it is a positive, finite number, and otherwise the default timeout."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        return DEFAULT_TIMEOUT_S
    # An integer can be too large for a float. Any value above the largest cap has the same effect.
    return float(min(value, LONGEST_TIMEOUT_S + 1))


def clipped(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[: chars - 1] + "…"
