"""A message or question to post, in terms that fit every platform."""

from enum import Enum
from typing import Literal, NamedTuple

from askwire._rules import limits
from askwire._rules.chats.styles import Span
from askwire._rules.chats.visible import visible
from askwire._rules.content.files import Attachment
from askwire._rules.times import moment

# A channel that keeps this many characters free can add the instruction, status and deadline to any card.
MAX_FOOTER_CHARS = 500


class Instruction(Enum):
    """How to answer a question. Each value is the wording that suits most platforms."""

    APPROVE = "Approve or reject"
    REVOKE = "Revoke to be asked again"
    PICK = "Pick one"
    FILL_IN = "Fill in the form"
    WRITE_HERE = "Answer here"
    REPLY = "Reply to this message"


class Ending(Enum):
    """How an ask ended. Each value is the emoji that marks it."""

    ACCEPTED = "✅"
    REJECTED = "❌"
    CANCELLED = "🚫"
    TIMED_OUT = "⌛"
    # The ask goes on in a newer message, with other values.
    OUTDATED = "📝"
    USED = "🏁"


class Button(NamedTuple):
    label: str
    data: str
    style: Literal["plain", "approve", "reject"] = "plain"


class CodeFile(NamedTuple):
    """The whole of a card's code, to attach if it does not fit in a message."""

    attachment: Attachment
    lines: int
    # True if `Card.code` is only its beginning.
    is_longer: bool = False


class Card(NamedTuple):
    """A message or a question. Every string in it is plain text, to be shown exactly as it is."""

    text: str
    # Account ids without their platform.
    mentions: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    # The earlier message that this one follows up.
    reply_to: str | None = None
    # True if the whole chat should see it, even where a reply would be hidden in a thread.
    broadcast: bool = False
    # The same for every attempt to post this card, in at most 25 characters.
    nonce: str | None = None

    # The styles of `text`.
    spans: tuple[Span, ...] = ()
    # A message shows these after its text, in this order.
    fields: tuple[tuple[str, str], ...] = ()
    code: str | None = None
    # What else belongs to the message, such as "950 more lines are in code.txt".
    note: str | None = None
    # Splitting a card makes a part of each of these, which has the file as its `upload`.
    files: tuple[Attachment, ...] = ()
    code_file: CodeFile | None = None
    # On such a part, `text` is the file's caption. `data` is loaded just before the part is posted.
    upload: Attachment | None = None
    data: bytes = b""

    # The rest is set on questions only.
    ref: str | None = None
    buttons: tuple[Button, ...] = ()
    # The instruction and the deadline are set while the question is open.
    instruction: Instruction | None = None
    deadline: float | None = None
    # True if only named people may answer.
    restricted: bool = False
    accept_files: bool = False
    # The tally so far, or how the ask ended. These are askwire's own words, so they must look different
    # from anything that `text` can show.
    status: str | None = None
    # Lines on the gate, who asks and the subject. They are set apart as the status is, and never change.
    provenance: tuple[str, ...] = ()
    ending: Ending | None = None

    def how_to_answer(self, wording: str | None = None) -> str:
        """The instruction as a sentence, in the platform's own `wording` if it needs one."""
        usual = self.instruction.value if self.instruction else ""
        return ("Only named people can answer. " if self.restricted else "") + (wording or usual)


def message(
    platform: str,
    text: str,
    mentions: tuple[str, ...],
    links: tuple[tuple[str, str], ...] = (),
    *,
    keeping: str = "",
) -> Card:
    """A card that shows hidden characters, and mentions only those of `mentions` on this platform."""
    here = tuple(id.partition(":")[2] for id in mentions if id.startswith(f"{platform}:"))
    # An agent reads the characters themselves.
    shown = text if platform == "agent" else visible(text, keeping=keeping)
    return Card(shown, here, tuple((visible(label), url) for label, url in links))


def with_provenance_apart(card: Card) -> tuple[list[Card], Card]:
    """Move the links and the provenance to messages of their own, for a card with no room for them.

    Another post can come between, so the provenance's beginning stays with the buttons too.
    """
    apart = [*(Card("", links=(link,)) for link in card.links), Card("", provenance=card.provenance)]
    return apart, card._replace(links=(), provenance=(limits.clipped(card.provenance[0], 60),))


def deadline_text(deadline: float) -> str:
    """The deadline in UTC, for platforms that cannot show a time in the reader's own zone."""
    when = moment(deadline)
    return f"{when:%H:%M:%S} UTC, {when.day} {when:%b}"
