"""Ways to remove one safeguard from askwire, so that tests can show that a search notices.

Each takes pytest's `monkeypatch`.
"""

from askwire._client import connection
from askwire._rules.asks import deliver, judge, retract, vote_words
from askwire._rules.asks.kinds.approval import Approval
from askwire._rules.config.roster import Roster
from askwire._store import compare_and_swap


def _without_check(name):
    return lambda patch: patch.delitem(judge.CHECKS, name)


def _replacing(owner, name, replacement):
    return lambda patch: patch.setattr(owner, name, replacement)


def _claim_regardless(ask, index, now, claim=deliver.claim, **options):
    return claim(ask.with_delivery(index, state="queued"), index, now, **options)


def _read_single_words(text, read=vote_words.read):
    return read(text) if text.isalpha() else None


def _overlook_stale_entries(roster, config, platforms, results, init=Roster.__init__):
    found = {handle: ids or ("slack:U0NOBODY",) for handle, ids in results.items()}
    init(roster, config, platforms, found)


REMOVE = {
    "the revision condition": _replacing(compare_and_swap, "STILL_AS_READ", "attribute_exists(#pk)"),
    "the posting claim": _replacing(deliver, "claim", _claim_regardless),
    "already ended": _without_check("open"),
    "the deadline": _without_check("in time"),
    "who may answer": _without_check("may answer"),
    "the whole question": _without_check("whole question"),
    "the current values": _without_check("current values"),
    "already counted": _replacing(judge, "has_counted", lambda *_: False),
    "already voted": _replacing(Approval, "has_voted", lambda *_: False),
    "talk in the thread": _replacing(retract, "_is_talk", lambda *_: False),
    "reading the thread": _replacing(retract, "needs_its_thread", lambda *_: False),
    "a no with more words": _replacing(vote_words, "read", _read_single_words),
    "edits and deletions": _replacing(retract, "edited", lambda ask, *_: (ask, None)),
    "stale entries": _replacing(Roster, "__init__", _overlook_stale_entries),
    "the response's id": _replacing(connection, "check_id", lambda *_: None),
}
