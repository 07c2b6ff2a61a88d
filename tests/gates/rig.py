"""A simulated stack with two named callers and a gate."""

from askwire import Client
from askwire._store.approvals import Approvals
from askwire._store.config import CACHED_FOR_S
from tests.reliability.sim.aws import STACK
from tests.reliability.stories import config_for

OPS, TELEGRAM_GROUP = "slack:#ops", "telegram:-1002000"
CALLERS = {"ci": {"label": "GitHub Actions, acme/infra"}, "rival": {}}
PROD = {"target": OPS, "responders": ["group:oncall"], "quorum": 2}
SUBJECT = "sha256:9f86d081"


def configure(play, *, callers=CALLERS, open_to=("ci",), limits=None, **gate):
    """Apply a config whose gate `prod` has these settings in place of `PROD`'s."""
    config = config_for(play.chats) | {
        "groups": {"oncall": ["person:ana", "person:ben"]},
        "callers": callers,
        "gates": {"prod": PROD | {"callers": open_to} | gate},
    }
    play.configure(config | {"limits": config["limits"] | (limits or {})})
    play.time.run(2 * CACHED_FOR_S)


def client_of(play, caller, **options):
    return Client(STACK, caller=caller, session=play.session, **options)


def last_question(play, target=OPS):
    play.time.run(3)
    return [each for each in play.chats.chat(target).messages if each.from_bot and each.buttons][-1]


def press(play, question, *users, label="Approve"):
    for user in users:
        webhook = question.press(label, user=user, send=False)
        play.time.spawn(webhook.send)
        play.time.run(3)


def approved(play, client, target="gate:prod", **options):
    """Return the id of an ask that both people on call have approved, and its question."""
    ask = client.start(target, "Deploy v42?", **{"approval": True, "subject": SUBJECT, **options})
    question = last_question(play)
    press(play, question, "ana", "ben")
    assert client.get(ask.id).approved
    return ask.id, question


def records(play):
    return list(Approvals(play.operator.table).since(None))
