"""Splitting a styled text among messages, and showing it plain if a platform refuses the styles."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

from askwire._channels.errors import Moved, Rejected, Unauthorized
from askwire._rules.chats.card import Card
from askwire._rules.chats.styles import Style, within

if TYPE_CHECKING:
    from askwire._channels.base import Channel

T = TypeVar("T")

# No platform's message holds more.
MAX_MESSAGE_CHARS = 12_000


def or_plain(show: Callable[[Card], T], card: Card) -> T:
    """Post or edit a card, and if that is refused, once more without its styles.

    A refused call has had no effect, so nothing is shown twice.
    """
    try:
        return show(card)
    except Rejected as error:
        if not card.spans or isinstance(error, Unauthorized | Moved):
            raise
    return show(card._replace(spans=()))


def fits(channel: "Channel", card: Card) -> bool:
    """Return whether one message can show the card, both with its styles and without."""
    if len(card.text) > MAX_MESSAGE_CHARS:
        return False
    return channel.fits(card) and (not card.spans or channel.fits(card._replace(spans=())))


def parts(channel: "Channel", card: Card) -> list[Card]:
    """Split a card's text. A code block is divided only if it is too long for a message of its own."""
    if not card.spans:
        return channel.parts(card)
    pieces, start, length = [], 0, len(card.text)
    while not fits(channel, last := _piece(card, start, length, onto=card)):
        if (end := _end_of_message(channel, card, start)) == length:
            # The rest fits a message, but not beside the buttons and links. Leave its end for them.
            breaks = _breaks(card, len(card.text.rstrip()) - 1, earliest=start + 1)
            end = next((each for each in breaks if not _is_in_block(card, each)), length)
        if (piece := _piece(card, start, end, onto=Card(""))).text.strip():
            pieces.append(piece)
        if end == length:
            return [*pieces, *channel.parts(card._replace(text="See above.", spans=()))]
        start = end
    return [*pieces, last]


def marked(text: str, style: Style, marks: Mapping[Style, str], escape: Callable[[str], str] = str) -> str:
    """Put the marks of a style around each line. White space stays outside, or the marks would show."""
    opening = "".join(mark for each, mark in marks.items() if each in style)

    def line_marked(line: str) -> str:
        core = line.strip()
        return line.replace(core, opening + escape(core) + opening[::-1], 1) if core else line

    return "\n".join(map(line_marked, text.split("\n")))


def _is_in_block(card: Card, position: int) -> bool:
    return any(style is Style.BLOCK and start < position < end for start, end, style in card.spans)


def _piece(card: Card, start: int, end: int, *, onto: Card) -> Card:
    text = card.text[start:end]
    start += len(text) - len(text.lstrip("\n"))
    text = text.strip("\n")
    return onto._replace(text=text, spans=within(card.spans, start, start + len(text)))


def _end_of_message(channel: "Channel", card: Card, start: int) -> int:
    """Return where the longest message that begins at `start` should end."""

    def is_too_long(end: int) -> bool:
        return not fits(channel, _piece(card, start, end, onto=Card("")))

    ends = range(start + 1, min(len(card.text), start + MAX_MESSAGE_CHARS) + 1)
    most = start + max(bisect_left(ends, True, key=is_too_long), 1)
    if most == len(card.text):
        return most
    for block in card.spans:
        if block.style is Style.BLOCK and start < block.start < most < block.end:
            whole = _piece(card, block.start, block.end, onto=Card(""))
            if fits(channel, whole) and not is_too_long(block.start):
                return block.start
    breaks = _breaks(card, most, earliest=(start + most) // 2 + 1)
    return next((end for end in breaks if not is_too_long(end)), most)


def _breaks(card: Card, latest: int, *, earliest: int) -> Iterator[int]:
    """Yield places to cut, best first: before a block, or after a paragraph, a line or a word."""
    blocks = (span for span in card.spans if span.style is Style.BLOCK)
    yield from (span.start for span in blocks if earliest <= span.start <= latest < span.end)
    for separator in ("\n\n", "\n", " "):
        if (found := card.text.rfind(separator, earliest, latest)) >= 0:
            yield found + len(separator)
