"""The reasons why a message does not count as an answer."""

from enum import Enum

from askwire._rules import limits
from askwire._rules.content.files import size_over


class Refusal(Enum):
    """Each value is the hint that the sender gets."""

    TOO_LATE = "Too late: the deadline for this question has passed."
    ALREADY_ANSWERED = "Too late: this question has already been answered."
    WITHDRAWN = "Too late: this question was withdrawn."
    NOT_ALLOWED = "That didn't count: you are not allowed to answer this question."
    ANONYMOUS = "That didn't count: this question cannot be answered anonymously."
    NOT_ALL_POSTED = (
        "That didn't count: the rest of the question had not been posted. Read it all, then answer."
    )
    NOT_ALL_ARRIVED = (
        "That didn't count: part of the question has not reached you yet. Read it all, then approve again."
    )
    FORWARDED = "That didn't count: it is a forwarded message. Please answer in your own words."
    THROUGH_AN_APP = "That didn't count: an app posted it in your name. Please answer here yourself."
    NO_TEXT = "That didn't count: please answer in text."
    NOT_ALL_TEXT = "That didn't count: part of it cannot be passed on. Please answer in text alone."
    TOO_LONG = "That didn't count: it is too long. Please shorten it."
    FILE_TOO_LARGE = "That didn't count: a file is over 20 MB. Please send a smaller one."
    TOO_MANY_FILES = "That didn't count: an answer can have 10 files at most. Please send fewer."
    FILE_NOT_FETCHED = "That didn't count: a file could not be downloaded. Send it again, or answer in text."
    NOT_A_CHOICE = "That didn't count: please pick one of the choices."
    NOT_YES_OR_NO = "That didn't count: press Approve or Reject, or reply with just yes, no, or no: reason."
    BARE_APPROVAL = "That didn't count: press Approve or Reject on the question itself."
    THREAD_HAS_TALK = "That didn't count: people are talking in this thread. Read it, then press Approve."
    NOT_A_VOTE = "That didn't count: to vote, press Approve or Reject."
    ALREADY_VOTED = "Your approval is already counted. This needs other people too."
    VOTE_WITHDRAWN = "Your approval is withdrawn, because you changed its message. To vote, press a button."
    NOT_A_REJECTION = (
        "That didn't count as a rejection, so this can still be approved. To reject, press Reject."
    )
    OBJECTED = "That didn't count as a rejection, but your approval is withdrawn. To vote, press a button."
    EDITED = "That didn't count: an edit cannot answer. Please send a new reply."
    EDITED_TOO_LATE = "Too late: your answer has been passed on as you first wrote it."
    REST_TOO_LATE = "That didn't count: it came too long after the first part, which was passed on alone."
    OUT_OF_ORDER = "That didn't count: its parts arrived out of order. Please send it again."
    SEVERAL_OPEN = "Several questions are open here. Please reply to the one that you mean."
    ANOTHER_JUST_ENDED = (
        "That didn't count: another question here has just ended. Please reply to the one that you mean."
    )
    NOT_THE_QUESTION = "That didn't count: please reply to the question itself."
    NOT_THE_FORM = "That didn't count: this question has a form. Press Fill in on the question."
    NOT_YOUR_FORM = "That didn't count: it is no step of your own form. Press the question's button to begin."
    OLDER_VALUES = "That didn't count: the values have been changed. Please answer the newest message."
    TOO_MANY_EDITS = (
        "That didn't count: the values cannot be changed again. Approve or reject them as they are."
    )
    UNKNOWN_BUTTON = "This button belongs to no open question."

    def hint(self, file_bytes: int) -> str:
        """Return the hint. One about a file that is too large goes on to give its size, if that is known."""
        if self is Refusal.FILE_TOO_LARGE and file_bytes > limits.MAX_INBOUND_FILE_BYTES:
            return f"{self.value} This one is {size_over(file_bytes, limits.MAX_INBOUND_FILE_BYTES)}."
        return self.value


LATE = frozenset({Refusal.TOO_LATE, Refusal.ALREADY_ANSWERED, Refusal.WITHDRAWN})
# Other words would be refused just the same, so one hint is enough.
FINAL = LATE | {
    Refusal.NOT_ALLOWED,
    Refusal.ANONYMOUS,
    Refusal.ALREADY_VOTED,
    Refusal.NOT_A_VOTE,
    Refusal.THROUGH_AN_APP,
}
# Each of these undoes a vote, so the same words get the hint again.
WITHDRAWALS = frozenset({Refusal.VOTE_WITHDRAWN, Refusal.OBJECTED})
ABOUT_EDITS = WITHDRAWALS | {Refusal.EDITED, Refusal.EDITED_TOO_LATE}
HINTS = tuple(refusal.value for refusal in Refusal)
