"""Compares an ask's story with its stored record and its chats. It uses none of the rules that it checks."""

import math
from typing import NamedTuple

from tests.reliability.people import consent
from tests.reliability.stories import APPROVE

KINDS = ("lost", "doubled", "wrong", "overdue")
# Outcomes keep times to the millisecond.
_ROUNDING_S = 0.002


class Finding(NamedTuple):
    kind: str
    story: str
    what: str


def audit(story, record, *, grace_s):
    """Return every broken promise of an ask that should by now have ended and closed."""
    if record is None or record.outcome is None or not story.outcomes:
        return [Finding("lost", story.name, "it has no outcome")]
    checks = {
        "lost": _lost(story, record),
        "doubled": _doubled(story, record),
        "wrong": _wrong(story, record),
        "overdue": _overdue(story, record, grace_s),
    }
    return [Finding(kind, story.name, what) for kind, found in checks.items() for what in found]


def _lost(story, record):
    outcome = record.outcome
    voters = _voters(story, outcome)
    for attempt in filter(lambda attempt: _is_valid(story, attempt), story.attempts):
        if _may_be_refused(story, attempt):
            continue
        # One that was acknowledged after the end, or the deadline, may just have come too late.
        if (attempt.acknowledged_at or math.inf) >= min(record.ended_at, record.deadline):
            continue
        # Nothing shows that a bare message is about a question that may never have been posted.
        if attempt.how == "say" and all(delivery.state != "posted" for delivery in record.deliveries):
            continue
        is_one_of_several_votes = record.quorum > 1 and attempt.means == APPROVE
        if is_one_of_several_votes and attempt.user not in voters:
            yield f"{attempt.user}'s vote was acknowledged, and is not in the outcome"
        elif outcome.status != "reply" and not is_one_of_several_votes:
            yield f"{attempt.user}'s answer was acknowledged, yet the outcome is {outcome.status}"
    if outcome.status != "reply" and len(voters) >= record.quorum:
        yield f"the quorum was reached, yet the outcome is {outcome.status}"


def _doubled(story, record):
    if len(story.ids) > 1:
        yield f"one key made {len(story.ids)} asks"
    for target in story.targets:
        if len(questions := story.questions(target)) > 1:
            yield f"{target} shows the question {len(questions)} times"
    votes = [(_user(story, vote.by.id), vote.approved) for vote in record.outcome.votes or ()]
    if len(set(votes)) < len(votes):
        yield "a vote was counted twice"
    counted = {vote.by.id for vote in record.outcome.votes or ()} | {_answerer(record.outcome)}
    for account in counted:
        spoke_once = sum(attempt.account == account for attempt in story.attempts) == 1
        # "Too late" is excused: a repeat that comes after the deadline cannot see a write still under way.
        if spoke_once and any(note.what.startswith(f"refused {account}: already") for note in record.notes):
            yield f"{account}'s one answer was both counted and refused"


def _wrong(story, record):
    outcome = record.outcome
    for other in story.outcomes:
        if other != outcome.to_dict():
            yield f"somebody was told {other}, but the record holds {outcome.to_dict()}"
    timely = [
        attempt
        for attempt in story.attempts
        if _is_valid(story, attempt) and (attempt.sent_at or math.inf) < record.deadline
    ]
    if outcome.status == "reply":
        said = consent.counts_as_approval if record.approval else lambda attempt: attempt.says
        meant = outcome.approved if record.approval else outcome.text
        if (outcome.by.id, outcome.from_, meant) not in {(a.account, a.target, said(a)) for a in timely}:
            yield f"nobody who may answer said {outcome.text!r} in time"
        if outcome.at.timestamp() > record.deadline + _ROUNDING_S:
            yield "the reply is dated after the deadline"
    votes = {(attempt.account, consent.counts_as_approval(attempt)) for attempt in timely}
    if any((vote.by.id, vote.approved) not in votes for vote in outcome.votes or ()):
        yield "it lists a vote that nobody who may answer cast in time"
    if outcome.approved and (len(_voters(story, outcome)) < record.quorum or outcome.status != "reply"):
        yield "it is approved without its quorum"
    yield from consent.violations(story, outcome.to_dict(), deadline=record.deadline)
    if outcome.status == "cancelled" and not story.cancelled:
        yield "it is cancelled, but nobody cancelled it"
    shown = any(story.questions(target) for target in story.targets)
    if outcome.status == "timeout" and (record.ended_at < record.deadline or not shown):
        yield "it timed out early, or unasked"
    if (
        shown
        and outcome.status in ("undelivered", "no_route")
        and getattr(outcome, "reason", 0) != "unconfirmed"
    ):
        yield "it is surely undelivered, but the chat shows it"
    yield from _left_open(story, record)


def _left_open(story, record):
    marks = {"reply": "✅❌", "cancelled": "🚫"}.get(record.outcome.status, "⌛")
    for delivery in record.deliveries:
        # An unconfirmed post has no id to edit it by, and WhatsApp edits nothing.
        if delivery.state == "posted" and delivery.chat.platform != "whatsapp":
            for question in story.questions(delivery.target):
                if question.buttons or not any(mark in question.text for mark in marks):
                    yield f"the question in {delivery.target} does not show how it ended"


def _overdue(story, record, grace_s):
    late_s = (story.known_at or math.inf) - min(record.ended_at, record.deadline)
    if late_s > grace_s:
        yield f"the outcome came {late_s:.1f} s after the answer or the deadline"


def _is_valid(story, attempt):
    if story.options.get("approval"):
        is_answer = attempt.means is not None or consent.counts_as_approval(attempt)
    else:
        is_answer = attempt.says in (story.options.get("choices") or [attempt.says])
    return is_answer and story.is_eligible(attempt.user)


def _may_be_refused(story, attempt):
    """Whether a vote may go uncounted: it was taken back, or its meaning or its author is in doubt."""
    if not story.options.get("approval"):
        return False
    if attempt.user in story.stale or any(
        other.undone_by for other in story.attempts if other.user == attempt.user
    ):
        return True
    if attempt.means is None or attempt.how not in ("press", "reply"):
        return True
    # In a Slack thread where people also talk, a typed yes may be meant for one of them.
    has_talk = any(other.means is None and other.target == attempt.target for other in story.attempts)
    is_typed_yes = (attempt.how, attempt.means) == ("reply", APPROVE)
    return is_typed_yes and (story.gate or (has_talk and attempt.target.startswith("slack")))


def _answerer(outcome):
    return outcome.by.id if outcome.status == "reply" else None


def _user(story, account):
    return next((attempt.user for attempt in story.attempts if attempt.account == account), account)


def _voters(story, outcome):
    return {_user(story, vote.by.id) for vote in outcome.votes or () if vote.approved}
