"""`--form`, against the real template."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.forms.refunds import FILLED, PLATFORMS, PROPOSED, Refund


@pytest.mark.slow
@pytest.mark.parametrize("target", PLATFORMS)
def test_ask_prints_the_values_as_json(askwire, box, target):
    Path("refund.json").write_text(json.dumps(Refund.model_json_schema()), encoding="utf-16")

    with ThreadPoolExecutor() as threads:
        person = threads.submit(lambda: box.chat(target).next_message(timeout_s=30).submit(FILLED))
        ran = askwire("ask", target, "Refund?", "--form", "refund.json", "--timeout", "30")

    assert person.result().problem is None
    assert (ran.code, Refund(**ran.json)) == (0, PROPOSED.model_copy(update={"amount": 80}))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, "cannot read form.json"),
        ('{"properties": {"a": {"type": "string"},}}', "line 1, column"),
        ('{"properties": {"a": {"type": "string"}, "a": {"type": "number"}}}', "'a' is given twice"),
        ("null", "must hold a JSON Schema"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(offline, content, says):
    if content:
        Path("form.json").write_text(content)

    ran = offline("ask", "slack", "Refund?", "--form", "form.json")

    assert ran.code != 0
    assert says in ran.err
