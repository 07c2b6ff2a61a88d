"""The record of approvals."""

import csv
import hashlib
import io
import json

import pytest

from askwire import File
from askwire._operator import export
from askwire._store.approvals import Approvals
from tests.gates import rig
from tests.gates.rig import OPS, SUBJECT, approved, last_question, press, records


def test_every_ask_at_a_gate_has_one_record_whatever_its_outcome(play, ci):
    ask_id, _ = approved(play, ci)
    ci.redeem(ask_id, gate="prod", subject=SUBJECT)
    ci.start("gate:prod", "Rejected?")
    press(play, last_question(play), "ben", label="Reject")
    ci.cancel(ci.start("gate:prod", "Cancelled?").id)
    ci.start("gate:prod", "Ignored?", 5)
    play.time.run(10)
    rig.client_of(play, "ci", policy={"deny": ["slack"]}).start("gate:prod", "Denied?")
    play.client.start(OPS, "Lunch?", 5, approval=True)
    play.time.run()

    used, *others = records(play)

    assert [row["outcome"] for row in others] == ["rejected", "cancelled", "timeout", "undelivered"]
    assert tuple(used) == export.COLUMNS
    assert [used[name] for name in ("caller", "gate", "subject", "question", "outcome", "redeemed_by")] == [
        *("ci", "prod", SUBJECT, "Deploy v42?", "approved", "ci")
    ]
    assert (used["rule"]["quorum"], used["rule"]["responders"]) == (2, ["group:oncall"])
    assert [vote["by"]["name"] for vote in used["votes"]] == ["ana", "ben"]


def test_a_record_tells_what_content_was_approved_after_the_content_has_expired(play, ci, skip_days):
    def digest(data):
        return f"sha256:{hashlib.sha256(data).hexdigest()}"

    form = {"type": "object", "properties": {"replicas": {"type": "integer", "default": 3}}}
    content = {"fields": {"Region": "eu"}, "code": "plan\r\n", "files": [File("cost.pdf", b"\xff")]}
    ci.start("gate:prod", "Deploy?", form=form, links=[("Diff", "https://example.com/1")], **content)
    edit = last_question(play)
    play.time.spawn(edit.submit, {"replicas": "5"}, "ana")
    play.time.run(10)
    press(play, last_question(play), "ben")
    skip_days(30)

    [row] = records(play)

    assert (row["outcome"], row["form_data"]) == ("approved", {"replicas": 5})
    assert row["content"] == {
        "fields": {"Region": digest(b"eu")},
        "code": digest(b"plan\r\n"),
        "files": [{"name": "cost.pdf", "digest": digest(b"\xff")}],
        "links": [{"label": "Diff", "url": "https://example.com/1"}],
        "form": {"replicas": 3},
    }


def test_a_record_is_read_by_date_and_outlasts_its_ask(play, ci, skip_days):
    approved(play, ci)
    skip_days(399)
    since = play.time.now
    later, _ = approved(play, ci, OPS)

    def ids(since=None, gate=None):
        return [row["id"] for row in export.rows(Approvals(play.operator.table), since=since, gate=gate)]

    assert (len(ids()), len(ids(gate="prod")), ids(since)) == (2, 1, [later])
    skip_days(2)
    assert ids() == [later]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "'  @SUM(A1)"),
        ("-2", "'-2"),
        ("\t+1", "'\t+1"),
        ('Zoë said "go",\nthen;=1', 'Zoë said "go",\nthen;=1'),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    as_csv, as_jsonl = io.StringIO(newline=""), io.StringIO()

    export.write_csv([{"question": text}], as_csv)
    export.write_jsonl([{"question": text}], as_jsonl)

    [row] = csv.DictReader(io.StringIO(as_csv.getvalue(), newline=""))
    assert row["question"] == cell
    assert json.loads(as_jsonl.getvalue()) == {"question": text}
