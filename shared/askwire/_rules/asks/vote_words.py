"""Reading a typed yes or no. A yes must be nothing else, and a no may go on with its reason."""

import re
from typing import NamedTuple

_YES = "yes|y|approve|approved"
_NO = "no|n|reject|rejected|deny|denied"
# Bold and italics. Strikethrough and quotation marks change what is meant, so they are not here.
_EMPHASIS = r"[*_]{0,3}"
_PUNCTUATION = r"[!,;:…\u3002\uff01\uff0c\uff1a]|\.(?!\d)"

_APPROVAL = re.compile(
    rf"{_EMPHASIS}(?:{_YES}){_EMPHASIS}(?:[.\u3002]|[!\uff01]+)?{_EMPHASIS}", re.IGNORECASE | re.ASCII
)
# "no-one" and "no :emoji:" are no rejections, so a hyphen or a spaced colon needs a space after it.
_REJECTION = re.compile(
    rf"{_EMPHASIS}(?:{_NO}){_EMPHASIS}"
    rf"(?:\Z|(?:(?:{_PUNCTUATION})+|[ \t]*(?:\n|[,;!\u2013\u2014]|[-:.]+\s)){_EMPHASIS}\s*(?P<reason>.*))",
    re.IGNORECASE | re.DOTALL,
)
_ALMOST = re.compile(
    rf"\W*(?:(?:{_YES}|{_NO}|ok|okay|k|sure|yep|yeah|nope|lgtm|go ahead|not approved)\b|\Z)", re.IGNORECASE
)
# "No problem" and "don't forget" begin like objections, and are none.
_OBJECTION = re.compile(
    r"\W*(?:(?:no|reject|rejected|deny|denied|nope|nah|not approved|not yet|do not|don['\u2019]?t"
    r"|stop|wait|hold on|hold off|abort|cancel|veto)\b"
    r"(?![ -](?:problems?|worries|objections?|rush|idea|one|forget|worry)\b)|\U0001f44e|:-1:|:thumbsdown:)",
    re.IGNORECASE,
)


class Verdict(NamedTuple):
    approved: bool
    # Why the person rejected, if they said.
    reason: str | None = None


def read(text: str) -> Verdict | None:
    """The vote that the text plainly is, or None."""
    text = text.strip()
    if _APPROVAL.fullmatch(text):
        return Verdict(approved=True)
    rejection = _REJECTION.fullmatch(text)
    return Verdict(approved=False, reason=rejection["reason"] or None) if rejection else None


def resembles_a_vote(text: str) -> bool:
    """Whether the text was probably meant as a vote, as "ok" and "yes, but wait" are."""
    return _ALMOST.match(text.strip("*_ ")[:100]) is not None


def resembles_a_no(text: str) -> bool:
    """Whether the text probably objects, as "nope" and "wait, wrong build" do."""
    return _OBJECTION.match(text.strip("*_ ")[:100]) is not None
