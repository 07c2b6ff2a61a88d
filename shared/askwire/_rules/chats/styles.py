"""Styles on a card's text. The text itself stays plain, so it can be shown without them."""

from collections.abc import Iterator, Sequence
from enum import Flag, auto
from typing import NamedTuple


class Style(Flag):
    PLAIN = 0
    BOLD = auto()
    ITALIC = auto()
    STRIKE = auto()
    # These two are never combined with another style. Code is part of one line, and a block is whole lines.
    CODE = auto()
    BLOCK = auto()


class Span(NamedTuple):
    """The style of `text[start:end]`. A text's spans are in order and do not overlap."""

    start: int
    end: int
    style: Style


def runs(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, Style]]:
    """Yield all of the text, in pieces that each have one style."""
    done = 0
    for start, end, style in spans:
        if start > done:
            yield text[done:start], Style.PLAIN
        yield text[start:end], style
        done = end
    if text[done:]:
        yield text[done:], Style.PLAIN


def within(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    """Return the spans of `text[start:end]`."""
    return tuple(
        Span(max(span.start, start) - start, min(span.end, end) - start, span.style)
        for span in spans
        if span.start < end and start < span.end
    )
