"""A message or question to post, in terms that fit every platform."""

from typing import Literal, NamedTuple

from askwire._rules.times import moment

# A channel that keeps this many characters free can add `how`, `status` and the deadline to any card.
MAX_FOOTER_CHARS = 500


class Button(NamedTuple):
    label: str
    data: str
    style: Literal["plain", "approve", "reject"] = "plain"


class Card(NamedTuple):
    """A message or a question. Every string in it is plain text, to be shown exactly as it is."""

    text: str
    # Account ids without their platform.
    mentions: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    # The bot's earlier message that this one follows up.
    reply_to: str | None = None
    # The same for every attempt to post this card, in at most 25 characters.
    nonce: str | None = None

    # The rest is set on questions only.
    ref: str | None = None
    buttons: tuple[Button, ...] = ()
    # How to answer, such as "Press a button". The channel adds "by" and the deadline.
    how: str | None = None
    deadline: float | None = None
    # The tally so far, or how the ask ended.
    status: str | None = None
    ended: bool = False
    answered_here: bool = False


def message(
    platform: str, text: str, mentions: tuple[str, ...], links: tuple[tuple[str, str], ...] = ()
) -> Card:
    here = tuple(id.partition(":")[2] for id in mentions if id.startswith(f"{platform}:"))
    return Card(text, here, links)


def deadline_text(deadline: float) -> str:
    """For platforms that cannot show a time in the reader's own zone."""
    when = moment(deadline)
    return f"{when:%H:%M:%S} UTC, {when.day} {when:%b}"
