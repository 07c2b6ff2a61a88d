"""`askwire hook claude-code`, with Claude Code's events on standard input."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from askwire._operator import tokens
from tests.support import PATIENT_S, WAIT_S, eventually

HOOK = ("hook", "claude-code", "--target", "slack:#ops", "--timeout", str(PATIENT_S))
EVENTS = ["PermissionRequest", "PreToolUse"]


def event(name, tool="Bash", **given):
    given = given or {"command": "rm -r build"}
    fields = {"session_id": "one", "cwd": "/srv/app", "tool_name": tool, "tool_input": given}
    return json.dumps({"hook_event_name": name, **fields}).encode()


def decision(out):
    """Return (allow or deny, the changed input or the message), for either event."""
    found = json.loads(out)["hookSpecificOutput"]
    if found["hookEventName"] == "PreToolUse":
        return found["permissionDecision"], found.get("updatedInput", found.get("permissionDecisionReason"))
    found = found["decision"]
    return found["behavior"], found.get("updatedInput", found.get("message"))


@pytest.fixture
def answered(askwire, box):
    """Run the hook while `answer` deals with its question. Returns the question and the decision."""

    def run(stdin, answer, *more):
        def person():
            answer(question := box.chat("slack:#ops").next_message(WAIT_S))
            return question

        with ThreadPoolExecutor(1) as thread:
            question = thread.submit(person)
            ran = askwire(*HOOK, *more, stdin=stdin)
        assert ran.code == 0
        return question.result(), decision(ran.out)

    return run


@pytest.mark.parametrize("name", EVENTS)
def test_a_command_shows_as_code_and_can_be_approved_edited_or_rejected(answered, name):
    question, approved = answered(event(name), lambda question: question.press("Approve"))
    _, edited = answered(event(name), lambda question: question.submit({"command": "ls build"}))
    _, (behavior, message) = answered(event(name), lambda question: question.reply("no: use make clean"))

    assert "rm -r build" in question.code
    assert "/srv/app" in question.text
    assert approved == ("allow", None)
    assert edited == ("allow", {"command": "ls build"})
    assert behavior == "deny"
    assert "use make clean" in message


def test_a_carriage_return_cannot_make_a_command_look_like_a_comment(answered):
    question, _ = answered(event("PreToolUse", command="ls \r# ; rm x"), lambda each: each.press("Reject"))

    assert "ls [U+000D]# ; rm x" in question.code


def test_the_hook_works_with_a_token_and_denies_once_that_is_refused(answered, askwire, box, monkeypatch):
    box.configure({"callers": {"laptop": {}}})
    monkeypatch.setenv("ASKWIRE_TOKEN", askwire("token", "create", "laptop", "--json").json["token"])
    monkeypatch.setenv("ASKWIRE_URL", box.outputs["HttpApiUrl"])

    question, edited = answered(event("PreToolUse"), lambda question: question.submit({"command": "ls"}))
    monkeypatch.setenv("ASKWIRE_TOKEN", tokens.new_secret())

    assert "Asked by caller laptop" in question.text
    assert edited == ("allow", {"command": "ls"})
    assert decision(askwire(*HOOK, stdin=event("PreToolUse")).out)[0] == "deny"


def test_an_edit_shows_as_a_diff(answered):
    edit = event(
        "PreToolUse", "Edit", file_path="app.py", old_string="a = 1\nb = 2", new_string="a = 1\nb = 3"
    )

    question, _ = answered(edit, lambda question: question.press("Reject"))

    assert " a = 1\n-b = 2\n+b = 3" in question.code
    assert "app.py" in question.text


def test_questions_show_as_one_form(answered):
    options = [{"label": "Redis", "description": "In memory"}, {"label": "Postgres"}]
    questions = [
        {"question": "Which cache?", "header": "Cache", "options": options, "multiSelect": False},
        {"question": "Which stores?", "header": "Stores", "options": options, "multiSelect": True},
    ]
    typed = {"pick1": "Other", "other1": "None", "pick2": ["Redis", "Postgres"]}

    question, decided = answered(
        event("PreToolUse", "AskUserQuestion", questions=questions), lambda question: question.submit(typed)
    )

    assert "Redis: In memory" in question.text
    answers = {"Which cache?": "None", "Which stores?": "Redis, Postgres"}
    assert decided == ("allow", {"questions": questions, "answers": answers})


def test_a_grant_holds_for_the_sessions_later_hooks(answered, askwire):
    answered(event("PreToolUse"), lambda question: question.press("Allow for this run"), "--grants")

    assert decision(askwire(*HOOK, "--grants", stdin=event("PreToolUse", command="ls")).out) == (
        "allow",
        None,
    )


@pytest.mark.parametrize("name", EVENTS)
@pytest.mark.parametrize(
    "more", [("--stack", "missing"), ("--timeout", "0.2"), ("--timeout", "soon"), ("--target", "gate:none")]
)
def test_every_failure_prints_a_denial(askwire, name, more):
    ran = askwire(*HOOK, *more, stdin=event(name))

    assert (ran.code, decision(ran.out)[0]) == (0, "deny")


@pytest.mark.parametrize("stdin", [b"", b"\xff", b"[]", b"{}", event("PostToolUse"), b"[" * 100_000], ids=len)
def test_input_that_is_no_such_event_blocks_the_call(offline, stdin):
    assert offline(*HOOK, stdin=stdin)[:2] == (2, "")


def test_an_event_without_its_tool_is_denied(offline):
    assert decision(offline(*HOOK, stdin=b'{"hook_event_name": "PreToolUse"}').out)[0] == "deny"


@pytest.mark.parametrize("ended", ["hook", "shell"])
def test_the_printed_command_withdraws_its_question_when_it_is_ended(askwire, box, ended):
    [entry] = askwire(*HOOK, "--print-settings").json["hooks"]["PermissionRequest"]
    [hook] = entry["hooks"]
    command = ["sh", "-c", hook["command"]] if ended == "shell" else shlex.split(hook["command"])[:-3]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(event("PermissionRequest"))
        process.stdin.close()
        question = box.chat("slack:#ops").next_message(WAIT_S)

        process.terminate()

        assert decision(process.stdout.read())[0] == "deny"
    eventually(lambda: "Cancelled" in question.text)
    assert hook["timeout"] > PATIENT_S
