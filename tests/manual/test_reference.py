"""The reference pages match the code, and their snippets run."""

import json
import re
import runpy
import tomllib
from datetime import date
from pathlib import Path

import pytest

from askwire._mcp.server import _TOOLS
from askwire._rules.config.config import Config
from tests.manual.pages import ROOT, snippet

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(GENERATOR["FOLDER"].glob("*.md"))}
REGIONS = {found.group(2, 3) for text in PAGES.values() for found in GENERATOR["REGION"].finditer(text)}


@pytest.mark.parametrize("page", PAGES)
def test_the_generated_tables_are_up_to_date(page):
    assert PAGES[page] == GENERATOR["filled"](PAGES[page]), "The code has changed. Run: make docs"


def test_every_table_is_on_a_page():
    assert {name for name, _ in REGIONS} == GENERATOR["TABLES"].keys()


def test_every_command_has_a_row():
    listed = re.findall(r"^\| `([a-z -]+?)(?: [A-Z\[].*?)?` \|", PAGES["cli.md"], re.MULTILINE)

    assert {name for name, _ in GENERATOR["_commands"]()} <= set(listed)


def test_each_mcp_tool_has_a_row_that_names_all_its_arguments():
    rows = dict(re.findall(r"^\| `(\w+)` \|([^|]*)", PAGES["mcp.md"], re.MULTILINE))

    for name, tool in _TOOLS.items():
        assert set(re.findall(r"`(\w+)`", rows[name])) == set(tool.arguments.model_fields), name


def test_every_section_of_the_config_has_an_example():
    assert set(re.findall(r"^\[(\w+)", PAGES["config.md"], re.MULTILINE)) == Config.model_fields.keys()


def test_the_architecture_names_only_files_that_exist():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`([\w/]+/|[\w/]+/\w+\.py)`", text)
    missing = [
        path for path in paths if not ((ROOT / path).exists() or (ROOT / "shared/askwire" / path).exists())
    ]

    assert "_rules/asks/judge.py" in paths
    assert missing == []


def test_the_config_examples_make_one_valid_file(follow):
    follow("docs/reference/config.md")

    config = Config.parse(tomllib.loads(Path("askwire.toml").read_text()))

    assert (config.limits.open_per_chat, config.gates["prod"].timeout_s) == (20, 1800)


def test_the_approval_names_its_two_voters(follow, box):
    people = {user: [box.person(user, "slack"), box.person(user, "telegram")] for user in ("ana", "ben")}
    config = {"people": people, "groups": {"oncall": ["person:ana", "person:ben"]}}

    run = follow("docs/reference/asks.md", config=config)

    assert run.printed == "Approved by ['ana', 'ben']\n"


def test_the_form_gives_typed_values(follow):
    values = {"amount": "80", "reason": "late", "on": "1 Dec 2026"}

    run = follow("docs/reference/forms.md", answers={"Refund": lambda question: question.submit(values)})

    assert run.printed.strip() in PAGES["forms.md"]
    assert (run.names["refund"].amount, run.names["refund"].on) == (80, date(2026, 12, 1))


def test_the_models_tool_prints_the_result_that_is_shown(follow):
    assert follow("docs/reference/tools.md").printed == snippet("docs/reference/tools.md", '"status"')


def test_the_json_request_starts_an_ask(box):
    request = snippet("docs/reference/api.md", '"op": "ask"')

    response = box.session.client("lambda").invoke(
        FunctionName=box.outputs["ApiFunctionName"], Payload=request
    )

    assert json.load(response["Payload"])["status"] == "pending"
    assert box.chat("slack:#ops").next_message().text.startswith("Is staging green?")
