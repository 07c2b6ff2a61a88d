"""Dividing a card's fields, code and files among messages.

Files come first, so that a bot that may not upload finds that out before anything is shown. Then comes one
message with everything else. If that is too much for one, a question's fields and code come before its text,
which stays beside the buttons.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from askwire._channels import styled
from askwire._channels.errors import Rejected
from askwire._rules.chats.card import Card, CodeFile
from askwire._rules.content.files import Attachment, size_text

if TYPE_CHECKING:
    from askwire._channels.base import Channel

# For a bot that may not upload.
MAX_CODE_MESSAGES = 10
# With less room than this beside the text, the beginning of long code gets a message of its own.
_LEAST_PREVIEW_CHARS = 500
_TAG_CHARS = 6


def parts(channel: "Channel", card: Card, *, can_upload: bool) -> list[Card]:
    """Return the card as messages and uploads. Raise `Rejected` if it cannot be shown in full."""
    if card.files and not can_upload:
        raise Rejected(f"The files cannot be posted. {channel.how_to_allow_uploads}")
    packer = _Packer(channel, card)
    code, whole = card.code, card.code_file
    if code and whole and (whole.is_longer or not packer.fits(packer.apart(code=code))):
        return packer.with_code_attached(code, whole) if can_upload else packer.with_code_split(code, whole)
    if packer.fits(together := packer.main(card.files, fields=card.fields, code=code)):
        return [*packer.uploads(card.files), together]
    return packer.spread(card.files, [packer.apart(code=code)] if code else [])


class _Packer:
    def __init__(self, channel: "Channel", card: Card) -> None:
        self._channel = channel
        self._card = card
        # Other posts can come between a question's parts, so each part names its question.
        self._tag = card.ref and card.ref[:_TAG_CHARS]

    def fits(self, card: Card) -> bool:
        return styled.fits(self._channel, card)

    def with_code_attached(self, code: str, whole: CodeFile) -> list[Card]:
        files = (whole.attachment, *self._card.files)

        def beside_text(shown: str) -> Card:
            return self.main(files, fields=self._card.fields, code=shown, note=_rest(shown, whole))

        def by_itself(shown: str) -> Card:
            return self.apart(code=shown, note=_rest(shown, whole))

        if len(preview := self._longest_beginning(code, beside_text)) >= _LEAST_PREVIEW_CHARS:
            return [*self.uploads(files), beside_text(preview)]
        return self.spread(files, [by_itself(self._longest_beginning(code, by_itself))])

    def with_code_split(self, code: str, whole: CodeFile) -> list[Card]:
        messages: list[Card] = []
        for piece in self._pieces(code, lambda piece: self.apart(code=piece)):
            if whole.is_longer or len(messages) == MAX_CODE_MESSAGES:
                raise Rejected(
                    f"The code ({size_text(whole.attachment.size or 0)}) needs a file, or more than "
                    f"{MAX_CODE_MESSAGES} messages. {self._channel.how_to_allow_uploads}"
                )
            messages.append(self.apart(code=piece))
        return self.spread((), messages)

    def spread(self, files: tuple[Attachment, ...], code: list[Card]) -> list[Card]:
        """Return the files, and the text, fields and code in messages of their own."""
        content = [*self._field_messages(), *code]
        main = self.main(files, messages_above=len(content))
        if not self.fits(main):
            main = main._replace(text="\n\n".join(filter(None, (main.text, main.note))), note=None)
        text = styled.parts(self._channel, main)
        return [*self.uploads(files), *((*content, *text) if self._tag else (*text, *content))]

    def uploads(self, files: tuple[Attachment, ...]) -> list[Card]:
        return [
            Card(f"File {number} of {len(files)} for question {self._tag}" if self._tag else "", upload=file)
            for number, file in enumerate(files, 1)
        ]

    def main(
        self,
        files: tuple[Attachment, ...],
        *,
        fields: tuple[tuple[str, str], ...] = (),
        code: str | None = None,
        note: str | None = None,
        messages_above: int = 0,
    ) -> Card:
        """Return the message that has the card's text. A question's lists its other parts."""
        above = [f"{file.name} ({size_text(file.size or 0)})" for file in files]
        above += [f"{messages_above} message{'s' * (messages_above > 1)}"] if messages_above else []
        listed = f"Question {self._tag} includes, above: {', '.join(above)}" if self._tag and above else None
        note = "\n".join(filter(None, (note, listed))) or None
        return self._card._replace(fields=fields, code=code, note=note, files=(), code_file=None)

    def apart(
        self, *, fields: tuple[tuple[str, str], ...] = (), code: str | None = None, note: str | None = None
    ) -> Card:
        return Card(f"For question {self._tag}" if self._tag else "", fields=fields, code=code, note=note)

    def _field_messages(self) -> list[Card]:
        messages: list[Card] = []
        for field in (piece for whole in self._card.fields for piece in self._field_pieces(*whole)):
            if messages and self.fits(longer := self.apart(fields=(*messages[-1].fields, field))):
                messages[-1] = longer
            else:
                messages.append(self.apart(fields=(field,)))
        return messages

    def _field_pieces(self, label: str, value: str) -> list[tuple[str, str]]:
        """Split a value that needs so many escapes that it is too long for a message."""
        continued = f"{label} (continued)"
        first, *rest = self._pieces(value, lambda piece: self.apart(fields=((continued, piece),)))
        return [(label, first), *((continued, piece) for piece in rest)]

    def _pieces(self, text: str, card_with: Callable[[str], Card]) -> Iterator[str]:
        while True:
            piece = self._longest_beginning(text, card_with) or text[:1]
            yield piece
            if not (text := text[len(piece) :]):
                return

    def _longest_beginning(self, text: str, card_with: Callable[[str], Card]) -> str:
        """Return as much of the text as fits in one message, in whole lines unless a line is very long."""
        if len(text) <= styled.MAX_MESSAGE_CHARS and self.fits(card_with(text)):
            return text
        lengths = range(1, min(len(text), styled.MAX_MESSAGE_CHARS))
        most = bisect_left(lengths, True, key=lambda chars: not self.fits(card_with(text[:chars])))
        in_lines = text[: text.rfind("\n", most // 2, most) + 1]
        return in_lines if in_lines and self.fits(card_with(in_lines)) else text[:most]


def _rest(shown: str, whole: CodeFile) -> str:
    """Say what follows the beginning that is shown."""
    is_mid_line = not shown.endswith("\n")
    more = whole.lines - shown.count("\n") - is_mid_line
    follows = ["the rest of this line"] * is_mid_line + [f"{more:,} more line{'s' * (more > 1)}"] * (more > 0)
    return f"… {' and '.join(follows)}. All of it is in {whole.attachment.name}"
