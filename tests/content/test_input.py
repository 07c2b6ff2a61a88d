"""The limits on content, and the names of files."""

import json

import pytest

from askwire import File, RequestError
from askwire._channels.errors import Rejected
from askwire._channels.slack.files import Files
from askwire._rules.asks.requests import Start
from askwire._rules.content.files import InboundFile, safe_name
from askwire._rules.limits import MAX_CONTENT_BYTES
from askwire._store.bucket import KEEP_DAYS
from tests.reliability.sim.aws import RESOURCES

HALF = MAX_CONTENT_BYTES // 2


def parse(**options):
    return Start.parse({"op": "ask", "target": "slack", "text": "Apply?", **options})


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"fields": dict.fromkeys(map(str, range(26)), "")}, "fields: 26 were given, and the limit is 25"),
        ({"fields": {"a" * 76: ""}}, "has 76 characters, and the limit is 75"),
        ({"fields": {"a": "b" * 501}}, "fields.a: has 501 characters, and the limit is 500"),
        ({"fields": {"a": None}}, "fields.a: must be text"),
        ({"fields": {" ": "b"}}, "is empty"),
        ({"code": "\n"}, "code: is empty"),
        ({"code": "x" * (MAX_CONTENT_BYTES + 1)}, "4194305 characters, and the limit is 4194304"),
        ({"code": "é" * (HALF + 1)}, "4194306 bytes, and the limit is 4 MB"),
        ({"code": "x" * HALF, "files": [File("a", bytes(HALF + 1))]}, "4194305 bytes, and the limit is 4 MB"),
        ({"files": [File("a", "b")] * 6}, "files: 6 were given, and the limit is 5"),
        ({"files": [File("a", b"")]}, r"files\[0\]: is empty"),
        ({"files": ["/etc/hosts"]}, "A path is not read"),
        ({"files": [{"name": "a"}]}, "needs either text or base64"),
        ({"files": [{"name": "a", "base64": "?"}]}, "not valid base64"),
        ({"accept_files": True, "approval": True}, "a file cannot approve"),
    ],
)
def test_a_mistake_is_refused_with_the_size_and_the_limit(options, error):
    with pytest.raises(RequestError, match=error):
        parse(**options)


def test_the_largest_request_fits_in_a_lambda_invocation_and_reads_back_the_same():
    request = parse(code="x" + "\x1b" * (HALF - 1), files=[File("a", b"\xff" * HALF)])

    sent = json.dumps(request.to_wire())

    assert len(sent) < 6 * 1024 * 1024
    assert Start.parse(json.loads(sent)).code == request.code


def test_empty_content_leaves_the_fingerprint_as_it_was():
    assert parse(fields={}, code=None, files=[], accept_files=False).fingerprint() == parse().fingerprint()


def test_a_large_file_on_disk_is_refused_by_its_size(tmp_path):
    with (tmp_path / "big.bin").open("wb") as sparse:
        sparse.truncate(10**10)

    with pytest.raises(RequestError, match=r"big\.bin: has 10000000000 bytes, and the limit is 4 MB"):
        File.from_path(tmp_path / "big.bin")


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("Résumé (2).pdf", "Résumé (2).pdf"),
        ("../../etc/passwd", "passwd"),
        ("C:\\Users\\a\\b.txt", "b.txt"),
        ("C:b.txt", "C_b.txt"),
        ("..", "file"),
        ("", "file"),
        (".bashrc", "bashrc"),
        ("invoice\u202efdp.exe", "invoicefdp.exe"),
        ("a\r\n\x00b", "ab"),
        ("NUL.txt", "_NUL.txt"),
        ("é" * 300 + ".pdf", "é" * 96 + "….pdf"),
    ],
)
def test_a_name_is_never_a_path(given, name):
    assert safe_name(given) == safe_name(name) == name


@pytest.mark.parametrize("url", ["http://127.0.0.2/f", "https://127.0.0.1/f", ""])
def test_slacks_token_goes_to_slack_alone(url, monkeypatch):
    files = Files(None, "token", "http://127.0.0.1/api")
    monkeypatch.setattr(files, "_info", lambda _: {"url_private": url})
    monkeypatch.setattr("askwire._channels.http.download", lambda *_, **__: pytest.fail("it was requested"))

    with pytest.raises(Rejected, match="not stored in Slack"):
        files.download(InboundFile.of("F1", "a", None, None))


def test_the_bucket_is_private_and_has_a_rule_for_every_tag():
    bucket = RESOURCES["FilesBucket"]["Properties"]

    rules = bucket["LifecycleConfiguration"]["Rules"]

    assert list(bucket["PublicAccessBlockConfiguration"].values()) == ["true"] * 4
    assert [(rule["ExpirationInDays"], *rule["TagFilters"]) for rule in rules] == [
        (str(days), {"Key": "keep-days", "Value": str(days)}) for days in KEEP_DAYS
    ]
    assert "s3:" not in str(RESOURCES["CallerPolicy"]) + str(RESOURCES["WebhookRole"])
