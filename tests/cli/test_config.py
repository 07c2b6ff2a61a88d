import re
from importlib.resources import files
from pathlib import Path

import pytest

CLEAN = """\
[home]
slack = "#ops"
telegram = "-1002000"

[aliases]
"büro" = "slack:#ops"  # it's “quoted”

[policy]
deny = ["slack:#exec"]
"""
READ = {
    "home": {"slack": "slack:#ops", "telegram": "telegram:-1002000"},
    "aliases": {"büro": "slack:#ops"},
    "policy": {"deny": ["slack:#exec"]},
}
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "stray spaces": CLEAN.replace('"#ops"', '" #Ops "').replace('"slack:#exec"', '" slack:#exec"').encode(),
    "no-break spaces": CLEAN.replace(" = ", "\u00a0=\u00a0").replace("\n[p", "\n\u200b[p").encode(),
    "id as a number": CLEAN.replace('"-1002000"', "-1002000").encode(),
    "one pattern": CLEAN.replace('["slack:#exec"]', '"slack:#exec"').encode(),
}
MISTAKES = {
    "line 2: it has curly quotes": "[home]\nslack = “#ops”\n",
    'text needs quotes, as in slack = "#ops"': "[home]\nslack = #ops\n",
    "line 3: this is given twice": '[home]\nslack = "#a"\nslack = "#b"',
    "a target in a heading needs quotes": "[chats.slack:#ops]\n",
    "a list needs commas": '[policy]\ndeny = ["a" "b"]',
    "write true or false": '[chats."slack"]\nany_message = Yes',
    'needs quotes, as in "on call"': '[aliases]\non call = "slack"',
    "a setting is written with =": "home:\n  slack: ops\n",
    "polcy: is not a known field. Did you mean 'policy'?": "[polcy]\n",
    "aliases.boss: must be a target": '[aliases]\nboss = "slak:#exec"',
    "Did you mean 'slack:#exec'?": '[policy]\ndeny = ["slack:exec"]',
    "line 2: this is not UTF-8": b"[aliases]\n'b\xfcro' = 'slack'",
    "is nested over 16": "a = " + "[" * 100_000,
    "nested over 16 levels": "a." * 100_000 + "b = 1",
    "a number in it is too long": "a = " + "9" * 5000,
    "Check its quotes": 'a = """' + '\\"""' * 100_000,
    "is empty": "\ufeff\r\n",
    "a Markdown fence": "```toml\n[home]\n```",
    "is over 16 MB": "#" * 17_000_000,
    "over 256 KB": "[aliases]\n" + "".join(f'a{n} = "slack:#{"x" * 300}"\n' for n in range(1000)),
}


def save(content):
    Path("askwire.toml").write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(offline, how):
    save(SAVED[how])

    assert offline("config", "check", "--json").json == {"ok": True, "config": READ}


@pytest.mark.parametrize("says", MISTAKES)
def test_a_mistake_is_named_with_its_place_and_its_fix(offline, says):
    save(MISTAKES[says])

    ran = offline("config", "check")

    assert ran.code == 1
    assert ran.err.startswith("error: askwire.toml")
    assert says in ran.err


def test_the_sample_file_is_valid_as_it_is_and_with_every_line_in_use(offline):
    sample = files("askwire._operator").joinpath("askwire.toml").read_text()
    in_use = re.sub(r"(?m)^# (?=\[|\w+ = )", "", sample)

    assert offline("config", "check", "-", "--json", stdin=sample.encode()).json["config"] == {}
    assert "chats" in offline("config", "check", "-", "--json", stdin=in_use.encode()).json["config"]


def test_the_manuals_examples_are_valid(offline):
    manual = (Path(__file__).parents[2] / "docs/reference/config.md").read_text()
    examples = "\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL))

    ran = offline("config", "check", "-", "--json", stdin=examples.encode())

    assert (ran.err, "aliases" in ran.json["config"]) == ("", True)


def test_apply_takes_effect_at_once_and_a_mistake_changes_nothing(askwire, box):
    before = askwire("config", "show", "--json").json
    save(CLEAN + "[limits]\nretention_day = 3")
    assert "Did you mean 'retention_days'?" in askwire("config", "apply").err
    assert askwire("config", "apply", "-").code == 1
    save(CLEAN)
    assert '+ aliases.büro = "slack:#ops"' in askwire("config", "apply", "--dry-run").out
    assert askwire("config", "show", "--json").json == before

    applied = askwire("config", "apply", "--json").json

    assert {"key": "aliases.büro", "now": "slack:#ops"} in applied["changes"]
    assert askwire("send", "Büro", "Hello").code == 0
    shown = askwire("config", "show").out
    assert askwire("config", "check", "-", "--json", stdin=shown.encode()).json["config"] == READ
