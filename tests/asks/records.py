"""Asks and answers for the tests of the pure rules."""

from askwire._rules.asks import create
from askwire._rules.asks.callers import Caller
from askwire._rules.asks.requests import Start
from askwire._rules.chats.chat import Chat
from askwire._rules.chats.inbound import InboundMessage, Sender
from askwire._rules.chats.targets import PLATFORMS
from askwire._rules.config.config import Config
from askwire._rules.config.roster import Roster

NOW = 1_800_000_000
OPS = Chat(platform="slack", id="C1", names=("#ops",))


def opened(config=None, **fields):
    config = Config.parse(config or {})
    request = Start.parse({"op": "ask", "target": "slack:#ops", "text": "Deploy?", **fields})
    # With no look-ups, each handle is taken as an id. Tests may then answer from any platform.
    roster = Roster(config, PLATFORMS, {})
    audience = roster.audience(request.responders, request.exclude, quorum=request.quorum)
    mentions = roster.mentions(request.notify)
    return create.new_ask(
        request,
        Caller(),
        id="a" * 32,
        now=NOW,
        config=config,
        audience=audience,
        mentions=mentions,
        cap_s=3600,
    )


def posted(config=None, *, chat=OPS, **fields):
    return opened(config, **fields).with_delivery(0, chat=chat, state="posted", messages=("1",), order=1)


def answer(text="", *, by="slack:U1", id="2", chat=OPS, **fields):
    return InboundMessage(id=id, chat=chat, sender=Sender(id=by), text=text, quoted="1", **fields)
