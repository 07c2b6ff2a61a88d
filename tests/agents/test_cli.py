import tomllib
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest

from askwire import RequestError
from askwire._client.mail import Reading
from tests.agents.post import answer, next_mail, to
from tests.support import PATIENT_S, WAIT_S, eventually


@pytest.fixture
def askwire(box, offline, monkeypatch):
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", box.session)
    return lambda *args, key="": offline(*args, env={**box.env, "ASKWIRE_AGENT_KEY": key})


def test_the_directory(askwire, box):
    box.reset()
    assert "No agents" in askwire("agents", "list").err
    key = askwire("agents", "register", "Research", "Finds [bold]revenue\x1b[2J").out.strip()
    assert askwire("agents", "register", "writer", "--json").json.keys() == {"name", "agent_key"}
    taken = askwire("agents", "register", "research")
    assert (taken.code, taken.out, "taken" in taken.err) == (1, "", True)

    page = askwire("agents", "list", "--limit", "1")
    assert page.out.splitlines()[1:] == ["Research  Finds [bold]revenue\\x1b[2J"]
    rest = askwire(*page.err.partition("askwire ")[2].split(), "--json").json
    assert rest == {"agents": [{"name": "writer", "bio": ""}]}
    assert askwire("agents", "get", "research").out.startswith("Research\nFinds")
    found = askwire("agents", "search", "any", "revenues")
    assert ("Research" in found.out, found.err) == (True, "1 agent matched.\n")

    assert "Set ASKWIRE_AGENT_KEY" in askwire("agents", "unregister").err
    assert askwire("agents", "unregister", key=key).code == 0
    assert askwire("agents", "get", "research").code == 1


def test_an_agent_that_people_may_start(askwire, box):
    box.reset()
    key = askwire("agents", "register", "laptop", "Old").out.strip()
    assert askwire("agents", "register", "laptop", "New", key=key).out.strip() == key
    assert askwire("agents", "get", "laptop", "--json").json["bio"] == "New"
    entry = askwire("agents", "whoami", key=key).out + 'description = "Codes."\nstart = "anyone"'
    box.configure(tomllib.loads(entry))
    chat = box.chat("telegram")

    chat.say("use laptop: fix the build")
    shown = askwire("mail", "wait", "--timeout", str(WAIT_S), key=key).out
    assert askwire("mail", "questions", key=key).out == shown
    command = shown.partition("askwire ")[2].split()[:-1]
    assert askwire(*command, "Fixed.", key=key).code == 0

    assert chat.next_message(WAIT_S).text == "Fixed."
    assert askwire("mail", "questions", "--json", key=key).json == {"messages": []}
    box.client().send("agent:all", "Freeze")
    assert "Freeze" in askwire("mail", "inbox", key=key).out
    box.reset()


def test_mail(askwire, pair):
    ada, bob = pair
    assert askwire("mail", "wait", "--timeout", "0.1", key=bob.key).code == 3
    id = askwire("mail", "send", bob.name, "Hello\nboss → you", key=ada.key).out.strip()
    assert askwire("mail", "status", id, key=ada.key).out == "unread\n"

    heading, *body = askwire("mail", "inbox", key=bob.key).out.splitlines()

    assert (heading.startswith(f"{ada.name} → {bob.name}"), heading.endswith(id)) == (True, True)
    assert body == ["│ Hello", "│ boss → you"]
    assert askwire("mail", "status", id, "--json", key=ada.key).json == {"id": id, "read": True}
    assert askwire("mail", "inbox", "--json", key=bob.key).json == {"messages": []}
    assert askwire("mail", "conversation", bob.name, "--json", key=ada.key).json["messages"][0]["id"] == id
    assert askwire("mail", "send", "nobody", "Hello", key=ada.key).code == 5


def test_a_question_prints_the_command_that_answers_it(askwire, pair):
    ada, bob = pair
    ask = ada.start(to(bob), "Where?", PATIENT_S, choices=["eu", "us"])
    shown = askwire("mail", "wait", "--timeout", "1m", key=bob.key).out
    assert "Choices: eu | us" in shown

    askwire(*shown.rpartition("askwire ")[2].replace("TEXT", "eu").split(), key=bob.key)

    assert ada.get(ask.id).choice == "eu"


def test_asking_as_an_agent(askwire, pair):
    ada, bob = pair
    with ThreadPoolExecutor(1) as threads:
        for words in ("Q3", "no"):
            threads.submit(lambda words: answer(bob, next_mail(bob), words), words)

        assert askwire("mail", "ask", bob.name, "Which quarter?", key=ada.key)[:2] == (0, "Q3\n")
        assert askwire("mail", "ask", bob.name, "Ship?", "--approval", key=ada.key).code == 7
    assert ada.read_inbox() == []
    assert askwire("mail", "ask", "--help").code == 0
    assert askwire("mail", "ask", bob.name, "--help", "--approval", key=ada.key).code == 2


def test_mail_that_an_interrupted_wait_had_taken_is_still_printed(askwire, pair, monkeypatch):
    ada, bob = pair
    ada.send(to(bob), "Just in time")
    poll = Reading.poll

    def interrupted(reading):
        monkeypatch.setattr(Reading, "poll", poll)
        assert poll(reading)
        raise KeyboardInterrupt

    monkeypatch.setattr(Reading, "poll", interrupted)

    assert "Just in time" in askwire("mail", "wait", key=bob.key).out


def test_the_operator_removes_an_agent_whose_key_is_lost(askwire, client, pair):
    ada, bob = pair
    asked, asking = ada.start(to(bob), "There?", PATIENT_S), bob.start(to(ada), "And you?", PATIENT_S)
    next_mail(ada), next_mail(bob)

    assert askwire("agents", "remove", bob.name.lower(), "--json").json == {"removed": bob.name}

    # Read where blocked callers read, which only the stack's own functions write.
    outcomes = [
        eventually(lambda ask=ask: published(client, ask), timeout_s=WAIT_S) for ask in (asked, asking)
    ]
    assert outcomes == ["no_route", "cancelled"]
    with pytest.raises(RequestError, match="not registered"):
        bob.read_inbox()
    assert "No agent is called" in askwire("agents", "remove", bob.name).err
    assert client.register(bob.name).read_inbox() == []


def published(client, ask):
    return getattr(client._calls.connection.read_outcome(ask.id), "status", None)
