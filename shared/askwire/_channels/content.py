"""How adapters classify the parts of a message, and the text forms that they share."""

import re
from enum import Enum, auto

# A web address in running text. Punctuation after it is left out, unless it closes a bracket in the address.
ADDRESS = re.compile(
    r"https?://(?:[^\s<>]*\([^\s<>()]*\)(?=[.,:;!?)]*(?:\s|\Z))|[^\s<>]*[^\s<>.,:;!?\"')\]])"
)


class Part(Enum):
    """What a field or type of message is. Adapters treat whatever they do not list as `UNREADABLE`."""

    # The sender's words, which reach the caller as text.
    WORDS = auto()
    # A photo, recording or other file.
    FILE = auto()
    # Anything else that a person sends and that has no text form, such as a poll.
    UNREADABLE = auto()
    # Shows that someone else wrote the message.
    FORWARDED = auto()
    # Shows that a program wrote the message in the sender's name.
    APP = auto()
    # An event that nobody wrote, such as a new member joining.
    NOTICE = auto()
    # Describes the message, and is no part of what it says.
    METADATA = auto()


def link_text(label: str, url: str) -> str:
    """Return a link as `label (url)`, or as the label alone if that already shows the address."""
    shown = label.strip().removesuffix("/")
    same = url.removesuffix("/") in (shown, f"http://{shown}", f"https://{shown}")
    return label if same else f"{label} ({url})"


def quotation(text: str) -> str:
    """Mark each line as quoted, so that a quoted "yes" does not read as the sender's own."""
    return "> " + text.replace("\n", "\n> ")


def labelled(label: str, *details: str | None) -> str:
    """Return a shared contact or place as one line, such as `Contact: Ana, +15550100002`."""
    return f"{label}: {', '.join(detail for detail in details if detail)}"


def without_fences(code: str) -> str:
    """Put a zero-width space in each run of three backticks, which would end a code block."""
    return re.sub("``(?=`)", "``\u200b", code)
