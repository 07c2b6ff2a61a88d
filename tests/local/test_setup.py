"""What `askwire local` asks for and remembers, and its lasting address."""

import json
import re
import stat
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from askwire._cli.dialog import Terminal
from askwire._operator.errors import SetupError
from askwire._rules.limits import MAX_HTTP_BODY_BYTES
from askwire.sandbox._chats.server import Response
from askwire.sandbox._local import bots, gateway, slack
from askwire.sandbox._local.state import Bot, State, locked
from tests.sandbox.standin_rig import run

running = pytest.fixture(run, scope="module", name="running")
SAVED = Bot(id="1", secrets={}, api_url="http://127.0.0.1:9")


@pytest.fixture
def rig(running, monkeypatch):
    for name, value in running.reset().chats.env().items():
        monkeypatch.setenv(name, value)
    return running


@pytest.fixture
def file(tmp_path):
    with locked(tmp_path / "askwire" / "local.json") as opened:
        yield opened


class Person(Terminal):
    """Types these secrets when asked."""

    def __init__(self, *typed):
        self.typed, self.told = list(typed), ""

    def tell(self, text):
        self.told += text

    def secret(self, secret, *, current=None):
        return self.typed.pop(0)


def test_the_state_file_is_private_and_has_one_user_at_a_time(file):
    file.path.write_text("{}")
    file.path.chmod(0o644)

    file.save_bot("telegram", SAVED)

    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.path, file.path.parent)] == [0o600, 0o700]
    assert State.model_validate_json(file.path.read_text()) == file.state
    with pytest.raises(SetupError, match="Another `askwire local` is running"), locked(file.path):
        pass


@pytest.mark.parametrize("content", [b"", b'{"token": "secret", "po', b'{"port": 0}', b"\xff"])
def test_a_damaged_state_file_is_named_and_left_alone(tmp_path, content):
    (path := tmp_path / "local.json").write_bytes(content)

    with pytest.raises(SetupError, match=r"local\.json is damaged"), locked(path):
        pass

    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("named", "saved", "variable", "expected"),
    [
        ([], [], None, ["telegram"]),
        ([], [], "ASKWIRE_SLACK_TOKEN", ["slack"]),
        ([], ["slack"], "ASKWIRE_TELEGRAM_TOKEN", ["telegram", "slack"]),
        ([" Slack", "slack"], ["telegram"], None, ["slack"]),
    ],
)
def test_which_bots_run(monkeypatch, named, saved, variable, expected):
    if variable:
        monkeypatch.setenv(variable, "given")

    assert bots.chosen(named, State(bots=dict.fromkeys(saved, SAVED))) == expected


def test_a_platform_that_needs_a_public_address_is_refused():
    with pytest.raises(SetupError, match="need a public address"):
        bots.chosen(["discord"], State())


def test_a_saved_token_is_asked_for_again_only_once_it_is_refused(rig, file):
    newcomer = Person(rig.chats.credentials("telegram")["token"])
    _, bot = bots.sign_in("telegram", file, newcomer, force=False)
    file.save_bot("telegram", paired := bot.but(home="telegram:100001"))

    _, again = bots.sign_in("telegram", file, Person(), force=False)
    _, rotated = bots.sign_in(
        "telegram", file, Person(new := rig.chats.rotate("telegram")["token"]), force=False
    )
    rig.chats.telegram.secrets["token"] = other = f"42:{'x' * 35}"
    _, replaced = bots.sign_in("telegram", file, Person(other), force=False)

    assert "BotFather" in newcomer.told
    assert again == paired
    assert (rotated.secrets, rotated.home) == ({"ASKWIRE_TELEGRAM_TOKEN": new}, paired.home)
    assert replaced.home is None


def test_the_slack_link_makes_a_socket_mode_app_with_no_address():
    link = re.search(r"https://\S+", slack.new_app_steps())[0]

    settings = json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0])["settings"]

    assert (settings["socket_mode_enabled"], settings["interactivity"]) == (True, {"is_enabled": True})
    assert list(settings["event_subscriptions"]) == ["bot_events"]


def test_the_gateway_passes_on_only_the_api_and_keeps_its_port(rig):
    rig.respond = lambda request: Response(401, {"errorType": "Unauthorized"}, {"WWW-Authenticate": "Bearer"})
    door = gateway.bind(None)
    door.serve(f"{rig.inbox.url}/api/")
    with httpx.Client(base_url=door.url, trust_env=False, headers={"authorization": "Bearer x"}) as http:
        passed = http.post("/", content=b"{}")
        elsewhere = http.post("/_sandbox/ping", content=b"{}")
        too_large = http.post("/", content=bytes(MAX_HTTP_BODY_BYTES + 1))
        http.get("/", headers={"authorization": "Bearer y"})
        with pytest.raises(SetupError, match=f"Port {door.port} is in use"):
            gateway.bind(door.port)
        door.stop()
        stopped = http.post("/", content=b"{}")
    gateway.bind(door.port).stop()

    assert (passed.status_code, passed.headers["www-authenticate"]) == (401, "Bearer")
    assert (elsewhere.status_code, too_large.status_code, stopped.status_code) == (404, 413, 503)
    assert [(each.path, each.headers["authorization"]) for each in rig.received] == [
        ("/api/", "Bearer x"),
        ("/api/", "Bearer y"),
    ]
