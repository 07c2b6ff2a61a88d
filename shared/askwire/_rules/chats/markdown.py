"""Converting CommonMark to plain text with styles.

Lists, quotes and rules are drawn with characters, and a link is its label followed by its address. No
platform's own quote or divider is used, because those mark askwire's own lines.
"""

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from askwire._rules.chats.card import Card
from askwire._rules.chats.gate_mark import has_lock
from askwire._rules.chats.styles import Span, Style
from askwire._rules.chats.visible import visible

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

# The parser drops what is nested deeper than this. Each level of a list counts twice.
_MAX_NESTING = 20
# The parser fills in a table's missing cells, so a short text could make millions of them.
_MAX_TABLE_CELLS = 20_000
# A wider table would wrap, and its columns would no longer line up.
_MAX_ALIGNED_WIDTH = 72
_STYLES = {"strong": Style.BOLD, "em": Style.ITALIC, "s": Style.STRIKE}
_BULLETS = "•◦▪"


class _TooComplex(Exception):
    pass


def formatted(card: Card, source: str, *, before: str = "", after: str = "") -> Card:
    """Return the card with this Markdown as its text. `before` and `after` are added as they are.

    Markdown that is nested too deeply, grows too much, or would show nothing is shown as it was typed.
    """
    writer = _Writer(visible(before), max_chars=2 * len(source) + 4_000)
    try:
        writer.blocks(_parse(source).children, "")
    except (_TooComplex, RecursionError):
        writer = _Writer("", max_chars=0)
    if not writer.text[len(before) :].strip():
        return card._replace(text=visible(before + source + after), spans=())
    text = writer.text + visible(after)
    # A lock beside bold words could pass for a gate's line.
    spans = _without_bold(writer.spans) if has_lock(text) else writer.spans
    return card._replace(text=text, spans=tuple(spans))


def _without_bold(spans: Sequence[Span]) -> list[Span]:
    return [span._replace(style=style) for span in spans if (style := span.style & ~Style.BOLD)]


def _parse(source: str) -> "Node":
    # Imported here, so that plain messages never pay for it.
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING}).enable("strikethrough")
    lines = source.splitlines()
    if len(lines) * max((line.count("|") for line in lines), default=0) <= _MAX_TABLE_CELLS:
        parser.enable("table")
    tokens = parser.parse(source)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        raise _TooComplex
    return SyntaxTreeNode(tokens)


class _Writer:
    """Collects the text and its spans. `margin` is what each further line of a block starts with."""

    def __init__(self, text: str, *, max_chars: int) -> None:
        self.text = text
        self.spans: list[Span] = []
        self._max_chars = max_chars

    def blocks(self, nodes: Sequence["Node"], margin: str, *, tight: bool = False) -> None:
        for index, node in enumerate(nodes):
            if index:
                self._add("\n" if tight else f"\n{margin.rstrip()}\n")
                self._add(margin)
            self._block(node, margin)

    def _block(self, node: "Node", margin: str) -> None:
        match node.type:
            case "paragraph":
                self._inline(node, Style.PLAIN, margin)
            case "heading":
                self._inline(node, Style.BOLD, margin)
            case "bullet_list" | "ordered_list":
                self._list(node, margin)
            case "blockquote":
                self._add("│ ")
                self.blocks(node.children, f"{margin}│ ")
            case "table":
                self._table([row.children for part in node.children for row in part.children], margin)
            case "hr":
                self._add("———")
            case _:
                self._code_block(node.content.strip("\n"), margin)

    def _list(self, node: "Node", margin: str) -> None:
        bullet = _BULLETS[margin.count("    ") % len(_BULLETS)]
        for index, item in enumerate(node.children):
            marker = f"{int(node.attrs.get('start', 1)) + index}." if node.type == "ordered_list" else bullet
            self._add(f"\n{margin}{marker} " if index else f"{marker} ")
            self.blocks(item.children, f"{margin}    ", tight=True)

    def _code_block(self, code: str, margin: str) -> None:
        """Add a block on lines of its own. No platform can indent one."""
        if not code.strip():
            return
        if self.text.endswith(f"\n{margin}"):
            self.text = self.text.removesuffix(margin)
        elif self.text:
            self._add("\n")
        self._add(code, Style.BLOCK)

    def _table(self, rows: Sequence[Sequence["Node"]], margin: str) -> None:
        """Add a table as aligned monospace, or one row to a line if it is wide or has links."""
        cells = [[self._plain(cell) for cell in row] for row in rows]
        widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
        has_links = any("://" in cell for row in cells for cell in row)
        if has_links or sum(widths) + 2 * len(widths) > _MAX_ALIGNED_WIDTH:
            for number, row in enumerate(rows):
                for index, cell in enumerate(row):
                    self._add(" | " if index else f"\n{margin}" * bool(number))
                    self._inline(cell, Style.PLAIN if number else Style.BOLD, margin)
            return
        to_right = [cell.attrs.get("style") == "text-align:right" for cell in rows[0]]
        cells.insert(1, ["-" * width for width in widths])
        lines = ("  ".join(map(_padded, row, widths, to_right)).rstrip() for row in cells)
        self._code_block("\n".join(lines).strip("\n"), margin)

    def _plain(self, node: "Node") -> str:
        writer = _Writer("", max_chars=self._max_chars - len(self.text))
        writer._inline(node, Style.PLAIN, "")
        return writer.text

    def _inline(self, node: "Node", style: Style, margin: str) -> None:
        match node.type:
            case "text" | "text_special":
                self._add(node.content, style)
            case "code_inline":
                self._add(node.content, Style.CODE)
            case "softbreak" | "hardbreak":
                self._add(f"\n{margin}")
            case _:
                start = len(self.text)
                for child in node.children:
                    self._inline(child, style | _STYLES.get(node.type, Style.PLAIN), margin)
                if url := node.attrs.get("href") or node.attrs.get("src"):
                    self._address(str(url), label=self.text[start:])

    def _address(self, url: str, *, label: str) -> None:
        if label != url.removeprefix("mailto:"):
            self._add(f" ({url})" if label else url)

    def _add(self, text: str, style: Style = Style.PLAIN) -> None:
        start = len(self.text)
        self.text += visible(text)
        if len(self.text) > self._max_chars:
            raise _TooComplex
        if not (text and style):
            return
        if self.spans and self.spans[-1].end == start and self.spans[-1].style == style:
            start = self.spans.pop().start
        self.spans.append(Span(start, len(self.text), style))


def _width(text: str) -> int:
    """Return how many columns the text takes in monospace."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _padded(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding
