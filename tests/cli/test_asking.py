import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from askwire._operator import ask_views
from askwire._operator.stack import Stack
from tests.cli.terminal import Terminal
from tests.support import timed_out

HOSTILE = "[bold red]x[/] :fire: \x1b]0;owned\x07\x1b[2J\u202eend"
HOSTILE_SHOWN = r"[bold red]x[/] :fire: \x1b]0;owned\x07\x1b[2J\u202eend"


@pytest.fixture
def answering(box):
    """Act on a chat's next question while the command waits."""
    with ThreadPoolExecutor() as threads:
        yield lambda target, act: threads.submit(lambda: act(box.chat(target).next_message(timeout_s=30)))


def test_ask_reads_standard_input_and_prints_the_answer_alone_as_text(askwire, answering):
    def reply(question):
        question.reply(f"two\tcolumns\n{HOSTILE}", user="ana")
        return question.text

    asked = answering("telegram", reply)

    ran = askwire("ask", "telegram", "-", stdin="Grün?\r\nOder rot?\r\n".encode("utf-16"))

    assert "Grün?\nOder rot?" in asked.result()
    assert (ran.code, ran.out) == (0, f"two\tcolumns\n{HOSTILE_SHOWN}\n")
    assert "Answered by ana (telegram:" in ran.err


def test_every_flag_reaches_the_ask(askwire, box):
    ana, ben, cy = (box.person(user, "slack") for user in ("ana", "ben", "cy"))
    approval = [
        *("start", "slack", "Ship?", "--approval", "--timeout", "10m", "--quorum", "2", "--key", "ship-1"),
        *("--responder", ana, "--responder", ben, "--responder", cy, "--exclude", cy, "--notify", ana),
        *("--remind-every", "90", "--escalate", "5m=telegram", "--context", '{"build": 42}'),
        *("--link", "a=b=https://example.com/?x=1"),
    ]

    id = askwire(*approval).out.strip()
    other = askwire("start", "slack", "Where?", "-c", "eu", "--choice", "us", "--any-message", "--json").json

    ask, choice = (ask_views.find(Stack(session=box.session), each) for each in (id, other["id"]))
    assert (ask.approval, ask.quorum, ask.remind_every_s, ask.context) == (True, 2, 90, {"build": 42})
    assert ask.deadline - ask.created_at == pytest.approx(600)
    assert (ask.audience.responders, ask.audience.excluded, ask.mentions) == ((ana, ben, cy), (cy,), (ana,))
    assert ask.links == (("a=b", "https://example.com/?x=1"),)
    assert (ask.deliveries[1].target, round(ask.deliveries[1].due_at - ask.created_at)) == ("telegram", 300)
    assert (choice.choices, choice.deliveries[0].any_message) == (("eu", "us"), True)
    assert askwire(*approval).out.strip() == id


@pytest.mark.parametrize(("button", "code"), [("Approve", 0), ("Reject", 7)])
def test_only_an_approval_exits_zero_however_it_is_read(askwire, answering, button, code):
    answering("slack", lambda question: question.press(button, user="ana"))

    ran = askwire("approve", "slack", "Deploy?", "--json")

    assert (ran.code, ran.json["approved"]) == (code, code == 0)
    assert askwire("get", ran.json["id"]).code == code
    assert askwire("wait", ran.json["id"]).code == code
    assert "had already ended" in askwire("cancel", ran.json["id"]).err


def test_each_other_ending_has_its_exit_code(askwire, box):
    started = askwire("start", "slack", "Ready?", "--timeout", "2h")
    id = started.out.strip()
    assert started.code == 0
    assert started.err.startswith("warning:")
    assert "MaxTimeoutSeconds" in started.err
    assert askwire("get", id).code == 8
    assert askwire("wait", id, "--max-wait", "0", "--json").json["status"] == "pending"
    box.chat("slack").next_message(timeout_s=30)

    ignored = timed_out(
        lambda s: askwire("approve", "telegram", "Anyone?", "-t", str(s)), lambda ran: ran.code == 4
    )
    denied = askwire("ask", "slack:#exec", "Secret?")
    lost = askwire("start", "slack:#opps", "Hello?")

    assert (ignored.code, ignored.out) == (3, "")
    assert (denied.code, denied.out) == (4, "")
    assert "not permitted by the current send policy" in denied.err
    assert lost.code == 5
    assert "Did you mean 'slack:#ops'?" in lost.err
    assert (askwire("cancel", id).code, askwire("wait", id).code) == (0, 6)


def test_send_posts_and_says_when_it_cannot(askwire, box):
    sent = askwire("send", "slack", "--json", "--", "--help")

    assert (sent.code, sent.json["status"]) == (0, "sent")
    assert box.chat("slack").next_message().text == "--help"
    assert askwire("send", "slack:#exec", "Hi").code == 4
    assert askwire("send", "nowhere", "Hi").code == 5


def test_sigterm_withdraws_the_question(spawn, box):
    process = spawn("approve", "slack", "Deploy?", "--json")
    question = box.chat("slack").next_message(timeout_s=60)

    process.send_signal(signal.SIGTERM)

    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"], err) == (6, "cancelled", "")
    box._chats.wait_until(lambda: not question.buttons, timeout_s=30)


def test_a_terminal_gets_a_countdown_and_ctrl_c_withdraws_the_question(spawn, client):
    ask = client.start("slack", "Ready?", timeout_s=600)
    # A test run started in the background has SIGINT ignored, and its children would inherit that.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with Terminal() as terminal:
        process = spawn("wait", ask.id, **terminal.streams, **heed)
        terminal.expect("s left")

        process.send_signal(signal.SIGINT)

        terminal.expect("Cancelled")
        assert process.wait(60) == 6
    assert client.get(ask.id).status == "cancelled"


def test_list_and_show_tell_an_asks_story_as_text(askwire, box, client):
    ana, ben = (box.person(user, "telegram") for user in ("ana", "ben"))
    done = client.start("telegram:-1002000", HOSTILE, responders=[ana], task_token="secret-token")
    question = box.chat("telegram:-1002000").next_message(timeout_s=30)
    question.reply("me?", user="ben")
    question.reply("fine\nRef  forged", user="ana")
    client.wait(done.id)
    client.start("slack", "Second\nline?")

    newest, oldest = askwire("list", "--json").json
    listed, shown = askwire("list").out, askwire("show", oldest["ref"]).out
    record = askwire("show", done.id.upper(), "--json")

    assert (newest["status"], oldest["status"], oldest["text"]) == ("pending", "reply", HOSTILE)
    assert [each["ref"] for each in askwire("list", "--open", "--json").json] == [newest["ref"]]
    assert len(listed.splitlines()) == 3
    assert "1 more" in askwire("list", "-n", "1").err
    for text in (listed, shown):
        assert HOSTILE_SHOWN in text
    assert "\nRef  forged" not in shown
    story = " | ".join(note["what"] for note in record.json["timeline"])
    for event in ("asked", "posted in", f"refused {ben}", f"answered by {ana}", "ended: reply"):
        assert event in story
        assert event in shown
    assert "secret-token" not in record.out + shown
    assert "No ask has this id" in askwire("show", "0" * 20).err
