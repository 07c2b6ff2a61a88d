"""Which ask a message is meant for, given what was read."""

import pytest

from askwire._rules.asks import expire
from askwire._rules.asks.match import NO_ASK, Facts, InFlight, Match, Refused, Repeat, match, refs_to_read
from askwire._rules.asks.open_asks import ANY_THREAD, ClosedAsk, OpenAsk, OpenAsks
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender
from tests.asks.records import NOW, OPS, posted

DM = Chat(platform="slack", id="D1", direct=True)
THREAD = OPS.but(thread="10")
TYPED_AT = NOW + 50


def question(message, chat=DM, *, delivery=None, **options):
    """An ask whose question is the message with this number."""
    ask = posted(chat=chat, timeout_s=600, **options).but(id=f"{message:032}")
    fields = {"messages": (str(message),), "order": message, "claimed_at": NOW}
    return ask.with_delivery(0, **fields | (delivery or {}))


def said(text="eu", chat=DM, **fields):
    fields = {"id": "50", "order": 50, "sent_at": TYPED_AT, "quoted": chat.thread, **fields}
    return InboundMessage(chat=chat, sender=Sender(id="slack:U1"), text=text, **fields)


def listed(*asks, closed=(), last_closed=None, **facts):
    entries = tuple(OpenAsk.of(ask, ask.deliveries[0]) for ask in asks)
    indexed = frozenset(entry.name for entry in entries)
    return Facts(**{"here": OpenAsks(entries, last_closed, closed, indexed), "nearby": asks, **facts})


def ended(seconds_before, *, since=NOW, thread=None, **fields):
    return ClosedAsk(thread, since, TYPED_AT - seconds_before, **fields)


A, B, LATER = question(10), question(20), question(60)
APPROVAL, IN_OPS, IN_THREAD = question(10, approval=True), question(10, OPS), question(20, THREAD)
POSTING = question(10, delivery={"state": "posting", "messages": (), "order": None})
UNCONFIRMED = POSTING.with_delivery(0, state="unconfirmed")
REMINDED = A.with_delivery(0, reminders=("30",))
OVERDUE = B.but(deadline=TYPED_AT - 1)
PRESS = {"pressed": True, "choice": 0, "quoted": "10"}

CASES = {
    "a press": (said(**PRESS, ref=A.ref), Facts(A), "10"),
    "a press whose data is another ask's": (said(**PRESS, ref=B.ref), Facts(B), "UNKNOWN_BUTTON"),
    "a press copied to another chat": (said(chat=OPS, **PRESS, ref=A.ref), Facts(A), "UNKNOWN_BUTTON"),
    "a press on no ask": (said(**PRESS), Facts(), "UNKNOWN_BUTTON"),
    "a press before the post call returns": (said(**PRESS, ref=A.ref), Facts(POSTING), "10"),
    "a reply": (said(quoted="20"), listed(A, B, named=B), "20"),
    "a reply to a reminder": (said(quoted="30"), Facts(REMINDED), "10"),
    "a reply to a post that only the index knows": (said(quoted="10"), Facts(POSTING), "10"),
    "a reply to a post that nothing knows": (said(quoted="10"), listed(POSTING), "hold"),
    "a reply whose quote the platform names": (said(quoted="10"), listed(POSTING, shown_ref=A.ref), "10"),
    "a reply to something else in a direct chat": (said(quoted="5"), listed(A), "NOT_THE_QUESTION or agent"),
    "a reply to something else in a group": (said(chat=OPS, quoted="5"), listed(IN_OPS), None),
    "a command": (said("/start", command=True), listed(A), None),
    "bare, with one ask open": (said(), listed(A), "10, bare"),
    "bare, with two open": (said(), listed(A, B), "SEVERAL_OPEN"),
    "bare, before a second appeared": (said(), listed(A, LATER), "10, bare"),
    "bare, before any appeared": (said(), listed(LATER), None),
    "bare, in a group": (said(chat=OPS), listed(IN_OPS), None),
    "bare, while the post is in flight": (said(), listed(POSTING), "hold"),
    "bare, while the post is unconfirmed": (said(), listed(UNCONFIRMED), "NOT_THE_QUESTION"),
    "bare, beside a record that cannot be read": (said(), listed(A, B, nearby=[A]), "SEVERAL_OPEN"),
    "bare, again, after its ask has gone": (said(), listed(B, bound_to=A.ref), "repeat"),
    "bare, again, after it was unclear": (said(), listed(B, bound_to=NO_ASK), "SEVERAL_OPEN"),
    "bare, typed while another was open": (said(), listed(A, closed=(ended(-5),)), "SEVERAL_OPEN"),
    "bare, just after another ended": (said(), listed(A, closed=(ended(2),)), "ANOTHER_JUST_ENDED"),
    "bare, just after another's deadline": (said(), listed(A, OVERDUE), "ANOTHER_JUST_ENDED"),
    "bare, after one of many ended": (
        said(),
        listed(A, closed=(ended(2, thread=ANY_THREAD),)),
        "ANOTHER_JUST_ENDED",
    ),
    "bare, after another ended in another thread": (
        said(),
        listed(A, closed=(ended(2, thread="7"),)),
        "10, bare",
    ),
    "bare, after answering the other": (
        said(),
        listed(A, closed=(ended(2, answered_by="slack:U1"),)),
        "10, bare",
    ),
    "bare, after one that ended before it was posted": (
        said(),
        listed(A, last_closed=ended(55, since=0)),
        "10, bare",
    ),
    "bare, just after a timeout": (said(), listed(last_closed=ended(2, timed_out=True)), "TOO_LATE or agent"),
    "a bare yes beside an approval": (said("yes"), listed(APPROVAL), "10, bare"),
    "a bare task beside an approval": (said("Book a room"), listed(APPROVAL), "BARE_APPROVAL or agent"),
    "in a question's thread": (said(chat=THREAD), listed(IN_OPS, named=IN_OPS), "10"),
    "in a thread that was asked": (said(chat=THREAD), listed(IN_THREAD), "20, bare"),
    "in a thread with two questions": (said(chat=THREAD), listed(IN_THREAD, named=IN_OPS), "SEVERAL_OPEN"),
    "in a thread whose first question has ended": (
        said(chat=THREAD),
        listed(IN_THREAD, named=expire.cancel(IN_OPS, NOW + 1)),
        "20, bare",
    ),
}


def summary(decision):
    if isinstance(decision, Match):
        return f"{int(decision.ask.id)}" + ", bare" * decision.bare
    if isinstance(decision, Refused):
        return decision.refusal.name + " or agent" * decision.may_be_for_agent
    return {InFlight: "hold", Repeat: "repeat"}.get(type(decision))


@pytest.mark.parametrize(("message", "facts", "expected"), CASES.values(), ids=CASES)
def test_a_message_is_matched(message, facts, expected):
    assert summary(match(message, facts, TYPED_AT)) == expected


def test_a_comment_under_another_message_reads_only_the_asks_that_are_not_indexed():
    here = listed(IN_OPS, question(20, OPS)).here
    comment = said(chat=OPS.but(thread="5"))

    assert refs_to_read(comment, here, None) == []
    assert refs_to_read(comment, here._replace(indexed=here.indexed - {f"{IN_OPS.ref}:"}), None) == [
        IN_OPS.ref
    ]
