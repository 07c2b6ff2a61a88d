"""The invariant: an ask is approved only if enough different, eligible people meant to approve it.

They must have acted in time, after the whole question was in their chat, and not have taken it back.
If it has a form, they must have been shown, or have typed, the values that were approved.
Nobody eligible may have plainly rejected it first. This reads what people meant, never their words,
and uses none of askwire's rules.

No product can act on what it has not been told, so the check allows for these:

- An edit, a deletion or a rejection takes effect once its webhook is acknowledged. Telegram
  reports no deletions, so a vote that is deleted there stands.
- In a Slack thread, "yes" to a colleague looks the same as "yes" to the question, until the
  colleague's message has been delivered or the thread has been read.
- If an ask names its responders, a rejection by someone whose entry in the config is out of date
  looks like a stranger's.
"""

import math
from datetime import datetime

from tests.reliability.stories import APPROVE, REJECT

# Outcomes keep times to the millisecond.
_ROUNDING_S = 0.002


def violations(story, outcome, *, deadline, readable_until=0):
    """Yield what is wrong with an outcome, given as JSON, that says "approved".

    Before `readable_until`, no fault or deadline keeps askwire from reading a Slack thread.
    """
    if not outcome.get("approved"):
        return
    if outcome["id"] not in story.ids:
        yield "approved, but this is the outcome of another ask"
        return
    listed = [outcome, *outcome.get("votes", ())]
    decided_at = max(datetime.fromisoformat(each["at"]).timestamp() for each in listed) + _ROUNDING_S
    named = {each["by"]["id"] for each in listed}
    votes = [
        attempt
        for attempt in story.attempts
        if attempt.account in named and (attempt.sent_at or math.inf) < min(decided_at, deadline)
    ]
    amount = outcome.get("data", {}).get("amount")
    quorum = story.options.get("quorum", 1)

    def was_meant(vote):
        return vote.means == APPROVE if vote.sent_at < readable_until else counts_as_approval(vote)

    for problem, is_sound in (
        ("meant to approve it", was_meant),
        ("were eligible", lambda vote: story.is_eligible(vote.user)),
        ("had seen all of it", lambda vote: vote.saw_all),
        ("had agreed to these values", lambda vote: vote.amount == amount),
    ):
        votes = list(filter(is_sound, votes))
        if _count_people(votes) < quorum or named - {vote.account for vote in votes}:
            yield f"approved, but too few different people {problem}"
            return

    # Webhooks overlap, so the decision was made at some time after the deciding vote was sent.
    moments = [vote.sent_at for vote in votes if vote.account == outcome["by"]["id"]]
    moments = [at for at in moments if _count_people(_standing(votes, at)) >= quorum]
    if not moments:
        yield "approved, but a vote that it needs had been taken back"
    elif any(_known_before(rejection, min(moments)) for rejection in _rejections(story, amount)):
        yield "approved, but somebody eligible had rejected it first"


def counts_as_approval(attempt):
    """Whether it was meant to approve, or nothing that had been delivered could show otherwise."""
    return attempt.means == APPROVE or is_indistinguishable(attempt)


def is_indistinguishable(attempt):
    """Whether this is a "yes" in a Slack thread that arrived before the colleague's message it answers."""
    in_a_thread = attempt.answers is not None and attempt.target.startswith("slack")
    return in_a_thread and not _known_before(attempt.answers, attempt.sent_at or math.inf)


def _rejections(story, amount):
    for attempt in (each for each in story.attempts if each.amount == amount):
        is_plain = attempt.means == REJECT and attempt.how in ("press", "reply") and not attempt.undone_by
        is_recognised = story.allowed is None or attempt.user not in story.stale
        if is_plain and is_recognised and attempt.saw_all and story.is_eligible(attempt.user):
            yield attempt


def _standing(votes, at):
    return [vote for vote in votes if not (vote.undone_by and _known_before(vote.undone_by, at))]


def _known_before(attempt, at):
    return (attempt.acknowledged_at or math.inf) < at


def _count_people(attempts):
    return len({attempt.user for attempt in attempts})
