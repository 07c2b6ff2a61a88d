"""The status line of a running turn.

The agent's call only stores the text. The execution posts, edits and removes the message, as it also posts
the answer, so a slow edit can never come after the answer.
"""

from typing import Self

from askwire._rules import limits
from askwire._rules.chats.visible import visible
from askwire._rules.model import Model

_MAX_CHARS = 200
# Within the strictest limit on edits, which is Telegram's for groups. Texts in between are skipped.
_INTERVAL_S = 3


class ProgressLine(Model):
    text: str = ""
    # The text of the last post or edit that was begun.
    shown: str | None = None
    # None until the post has returned. If it never does, there is no second line.
    message: str | None = None
    not_before: float = 0

    @property
    def is_outdated(self) -> bool:
        return self.text != self.shown

    def saying(self, text: str) -> Self:
        return self.but(text=f"⏳ {limits.clipped(visible(' '.join(text.split())), _MAX_CHARS)}")

    def showing(self, text: str, now: float) -> Self:
        return self.but(shown=text, not_before=now + _INTERVAL_S)
