"""Answers that have won but are not complete: the sender's name, a file or more text is to come.

An outcome never changes, so it is not made until they are. Meanwhile no other answer, cancel or
deadline can take the accepted answer's place.
"""

from collections.abc import Callable

from askwire._rules.asks.ask import Accepted, Answer, Ask
from askwire._rules.asks.judge import judge
from askwire._rules.asks.refusals import Refusal
from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.content.files import InboundFile

# How long the next part of a split message may take to come, and a name to be looked up.
CONTINUES_WITHIN_S = 3
_NAMED_WITHIN_S = 2
_MAX_FETCH_PAUSE_S = 30
# Telegram's apps drop the white space at which they cut a text. A part this long had none to cut at.
_CUT_MID_WORD_CHARS = 4_096


def offer(ask: Ask, answer: Answer) -> Ask | Refusal:
    """Judge an answer, and put off the outcome if the answer ends the ask but is not complete."""
    judged, message = judge(ask, answer), answer.message
    if isinstance(judged, Refusal) or judged is ask or not judged.ended:
        return judged
    wait_s = (
        CONTINUES_WITHIN_S if message.may_continue else _NAMED_WITHIN_S if message.sender.name is None else 0
    )
    accepted = Accepted(answer=answer, settle_at=answer.at + wait_s)
    return ask.but(accepted=accepted) if wait_s or judged.unfetched else judged


def settle(ask: Ask) -> Ask:
    """Make the outcome from the accepted answer as it now stands, if there is one."""
    if ask.accepted is None:
        return ask
    judged = judge(ask.but(accepted=None), ask.accepted.answer)
    if isinstance(judged, Refusal):
        return ask.but(accepted=None)
    # The joined parts are remembered, so that a redelivered one is not taken for a late one.
    return judged.but(retracted=(*judged.retracted, *ask.accepted.continued_by))


def file_to_fetch(ask: Ask, now: float) -> InboundFile | None:
    """Return a file that the outcome waits for. At the deadline it waits no longer."""
    if ask.accepted is None or not ask.accepted.answer.message.files or now >= ask.deadline:
        return None
    return next(iter(settle(ask).unfetched), None)


def file_stored(ask: Ask, key: str, file: InboundFile, size: int | None) -> Ask:
    def with_file(message: InboundMessage) -> InboundMessage:
        stored = file.but(stored=True, size=size)
        return message.but(files=tuple(stored if each == file else each for each in message.files))

    return _with_message(ask, key, with_file) if _is_accepted(ask, key) else ask


def fetch_later(ask: Ask, now: float, at_least_s: float) -> Ask:
    """Put off the outcome after a failed download, for longer each time."""
    if ask.accepted is None:
        return ask
    pause_s = max(min((now - ask.accepted.answer.at) / 2, _MAX_FETCH_PAUSE_S), at_least_s, 1)
    return ask.but(accepted=ask.accepted.but(settle_at=now + pause_s))


def dropped(ask: Ask, key: str, refusal: Refusal, now: float) -> Ask:
    """Open the ask again, because a file of the accepted message `key` cannot be passed on."""
    if ask.accepted is None or not _is_accepted(ask, key):
        return ask
    note = f"refused {ask.accepted.answer.message.sender.id}: {refusal.name.lower().replace('_', ' ')}"
    return ask.but(accepted=None, retracted=(*ask.retracted, key, *ask.accepted.continued_by)).noting(
        note, now
    )


def named(ask: Ask, key: str, name: str) -> Ask:
    """Give a name to the sender of the message `key`, wherever the open ask holds it."""

    def with_name(message: InboundMessage) -> InboundMessage:
        return message.but(sender=message.sender.called(name))

    if ask.ended:
        return ask
    changed = _with_message(ask, key, with_name)
    votes = tuple(
        vote.but(sender=vote.sender.called(name)) if vote.answer == key else vote for vote in ask.votes
    )
    if votes != ask.votes:
        edits = tuple(
            edit.but(sender=edit.sender.called(name)) if edit.answer == key else edit
            for edit in ask.form_edits
        )
        changed = changed.but(votes=votes, form_edits=edits, vote_changes=ask.vote_changes + 1)
    if _is_accepted(changed, key) and changed.accepted and not changed.accepted.answer.message.may_continue:
        settled = settle(changed)
        return changed.but(accepted=changed.accepted.but(settle_at=0)) if settled.unfetched else settled
    return ask if changed == ask else changed


def continued(ask: Ask, key: str, rest: InboundMessage, now: float) -> tuple[Ask, Refusal | None]:
    """Join `rest` to the stored message `key`. If the whole is no answer, the message is dropped."""
    if rest.key in (*ask.retracted, *(ask.accepted.continued_by if ask.accepted else ())):
        return ask, None
    if ask.settled_by == key:
        return ask, Refusal.REST_TOO_LATE
    joined = _with_message(ask, key, lambda first: _joined(first, rest))
    if not joined.accepted or not _is_accepted(joined, key):
        return (ask if joined == ask else joined), None
    reopened = joined.but(accepted=None)
    in_order = rest.order >= max(joined.accepted.answer.message.order, joined.accepted.last_order)
    refusal = judge(reopened, joined.accepted.answer) if in_order else Refusal.OUT_OF_ORDER
    if isinstance(refusal, Refusal):
        return reopened.but(retracted=(*ask.retracted, key)), refusal
    continued_by = (*joined.accepted.continued_by, rest.key)
    accepted = joined.accepted.but(
        settle_at=now + CONTINUES_WITHIN_S, continued_by=continued_by, last_order=rest.order
    )
    return joined.but(accepted=accepted), None


def _joined(first: InboundMessage, rest: InboundMessage) -> InboundMessage:
    mid_word = len(first.text.rpartition("\n")[2]) >= _CUT_MID_WORD_CHARS
    separator = "" if mid_word or first.text[-1:].isspace() or not (first.text and rest.text) else "\n"
    return first.but(
        text=first.text + separator + rest.text,
        unreadable=first.unreadable or rest.unreadable,
        files=(*first.files, *rest.files) if first.is_whole_with_files and rest.is_whole_with_files else (),
        source=rest.source if first.source == "own" else first.source,
    )


def _is_accepted(ask: Ask, key: str) -> bool:
    return ask.accepted is not None and ask.accepted.answer.message.key == key


def _with_message(ask: Ask, key: str, change: Callable[[InboundMessage], InboundMessage]) -> Ask:
    """Change the message `key` where it is accepted, or held for a post in flight."""

    def changed(answer: Answer) -> Answer:
        return answer.but(message=change(answer.message)) if answer.message.key == key else answer

    deliveries = tuple(delivery.but(held=tuple(map(changed, delivery.held))) for delivery in ask.deliveries)
    accepted = ask.accepted and ask.accepted.but(answer=changed(ask.accepted.answer))
    return ask.but(deliveries=deliveries, accepted=accepted)
