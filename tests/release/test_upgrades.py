"""This version opens, and acts on, all that each earlier one left behind. See docs/compatibility.md."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from pydantic import RootModel

from askwire import Receipt, RequestError, _names, parse_outcome
from askwire._channels.registry import connect
from askwire._operator.stack import Stack
from askwire._rules.agents.mail import AgentPost, StoredMessage
from askwire._rules.asks.ask import Ask, ref_of
from askwire._rules.chats.targets import CHAT_PLATFORMS
from askwire._rules.config.agents import AgentSettings
from askwire._rules.config.config import Config
from askwire._rules.conversations.conversation import Conversation
from askwire._rules.conversations.traces import AuditEntry, Trace
from askwire._rules.forms.draft import Draft
from askwire._rules.tokens import Token
from askwire._store.agent_pages import PageSet
from askwire._store.approvals import Approvals
from askwire._store.asks import Asks
from askwire._store.chats import Chats
from askwire._store.controls import Controls
from askwire._store.drafts import Drafts
from askwire._store.homes import Homes
from askwire._store.journal import Journal
from askwire._store.mail import Mail
from askwire._store.outcomes import Outcomes
from askwire._store.signals import Signals
from askwire._store.table import FORMAT, NewerFormat, Table
from askwire._store.tokens import Tokens
from tests.snapshots.stored import Snapshot, kind_of
from tests.support import eventually

STACK = _names.DEFAULT_STACK
STATE, OUTCOMES = _names.state_table(STACK), _names.outcome_table(STACK)
# By the attribute that holds one as JSON.
READERS = {
    "agent_pages": PageSet.model_validate,
    "agents": RootModel[dict[str, AgentSettings]].model_validate,
    "ask": Ask.model_validate,
    "config": Config.model_validate,
    "conversation": Conversation.model_validate,
    "draft": Draft.model_validate,
    "entry": AuditEntry.model_validate,
    "letter": StoredMessage.model_validate,
    "outcome": parse_outcome,
    "post": AgentPost.model_validate,
    "receipt": Receipt.model_validate,
    "tokens": Token.model_validate,
    "trace": Trace.model_validate,
}

every_snapshot = pytest.mark.parametrize("snapshot", Snapshot.all(), ids=lambda each: each.folder.name)


def lost(stored, opened, path=""):
    """The places where something that was stored is now missing, or reads as something else."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        return [place for name in stored for place in lost(stored[name], opened.get(name), f"{path}.{name}")]
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        return [place for pair in zip(stored, opened, strict=True) for place in lost(*pair, f"{path}[]")]
    return [] if stored == opened else [path]


def lost_in(record, reader):
    opened = reader(record)
    # Some records are stored under their fields' names, and some under their aliases.
    return min((lost(record, opened.model_dump(mode="json", by_alias=by)) for by in (False, True)), key=len)


def records_of(snapshot):
    for item in (item for part in ("versions", "state", "outcomes") for item in snapshot.read(part)):
        for name, value in item.items():
            for text in value.get("SS", [value.get("S", "")]):
                # An approval's record has no model. It is exported as it was stored.
                if text.startswith("{") and name != "record":
                    yield name, json.loads(text)


def test_the_current_format_has_a_snapshot():
    assert any(each.folder.name.startswith(f"format-{FORMAT}-") for each in Snapshot.all())


@every_snapshot
def test_every_record_opens_whole(snapshot):
    records = list(records_of(snapshot))

    assert {f"{name}{place}" for name, record in records for place in lost_in(record, READERS[name])} == set()
    assert {name for name, _ in records} >= {"ask", "config", "conversation", "letter", "outcome"}


def test_a_field_that_no_longer_opens_would_be_found():
    ask = next(record for name, record in records_of(Snapshot.all()[0]) if name == "ask")
    ask["copies"][0]["since_renamed"] = 1

    assert lost_in(ask, READERS["ask"]) == [".copies[].since_renamed"]


@every_snapshot
@pytest.mark.parametrize("platform", CHAT_PLATFORMS)
def test_a_platforms_secret_opens_whole(snapshot, platform):
    stored = snapshot.read("secrets")[_names.secret_parameter(STACK, platform)]
    model = import_module(f"askwire._channels.{platform}.api").Credentials

    assert lost_in(stored, model.model_validate) == []
    assert connect(platform, json.dumps(stored))


def test_an_item_of_a_later_format_is_refused_and_left_alone(box):
    table = Stack(STACK, box.session).table
    table.put({"pk": "ask#later", "format": FORMAT + 1})

    with pytest.raises(NewerFormat, match="Upgrade askwire"):
        Asks(table).get("later")

    table.delete("ask#later")


class Upgraded:
    """The sandbox's stack, holding what a snapshot's stack held a moment ago."""

    def __init__(self, box, snapshot):
        self.box, self.client, self.stack = box, box.client(), Stack(STACK, box.session)
        self.dynamodb = box.session.client("dynamodb")
        # A named caller needs its alias of the API function, which no table holds.
        box.configure({"callers": {"ci": {}}})
        self.parts = snapshot.as_of_now(box._chats.slack.base_url.removesuffix("/slack"))
        self.callers = self.parts["callers"]
        # For items whose keys hold the day.
        self.table_then = Table(self.dynamodb, STATE, lambda at=snapshot.taken_at: at)
        for table, part in ((STATE, "state"), (OUTCOMES, "outcomes")):
            for item in self.parts[part]:
                self.dynamodb.put_item(TableName=table, Item=item)
        for key, stored in self.parts.get("files", {}).items():
            self.stack.client("s3").put_object(Bucket=box.outputs["FilesBucketName"], Key=key, **stored)

    def id_of(self, name):
        return self.callers["asks"][name]["id"]

    def stored(self, name):
        return Asks(self.stack.table).get(ref_of(self.id_of(name)))

    def deliver(self, name):
        assert self.box.deliver(**self.parts["webhooks"][name]).status_code == 200

    def invoke(self, function, event):
        response = self.stack.client("lambda").invoke(
            FunctionName=f"{STACK}-{function}", Payload=json.dumps(event)
        )
        assert "FunctionError" not in response, response["Payload"].read()
        return json.load(response["Payload"])

    def items(self, kind):
        """Each as the rest of its key, and its attributes as text."""
        items = [item for item in self.parts["state"] if kind_of(item) == kind]
        assert items, kind
        for item in items:
            yield (
                item["pk"]["S"].partition("#")[2],
                {name: next(iter(v.values())) for name, v in item.items()},
            )


@every_snapshot
def test_an_upgraded_stack_goes_on_where_the_old_one_stopped(box, snapshot):
    upgraded = Upgraded(box, snapshot)

    small_items_read_as_they_were_written(upgraded)
    keys_still_join(upgraded)
    old_buttons_and_questions_still_answer(upgraded)
    an_old_whatsapp_tag_confirms_a_post(upgraded)
    a_running_execution_finishes(upgraded)
    mail_and_conversations_go_on(upgraded)
    if not snapshot.folder.name.endswith("-v0.1.0"):
        small_items_of_later_kinds_read_as_they_were_written(upgraded)
        gates_forms_and_files_go_on(upgraded)


def small_items_read_as_they_were_written(upgraded):
    table = upgraded.table_then
    chats, controls = Chats(table), Controls(table)
    for address, item in upgraded.items("chat"):
        listed = chats.open_asks(address)
        assert {each.ref for each in listed.entries} == {json.loads(each)[0] for each in item.get("open", ())}
        assert (listed.last_closed is not None) == ("departure" in item)
    for key, item in upgraded.items("bare"):
        assert chats.meant_for(key) == item["ref"]
    for key, _ in upgraded.items("once"):
        assert not chats.first_time(key)
    for address, item in upgraded.items("queue"):
        last = int(item["last_ms"]) / 1000
        assert chats.take_slot(address, earliest=last, latest=last + 9, gap_s=1) == pytest.approx(
            last + 1, abs=0.01
        )
    for registration, item in upgraded.items("asked"):
        assert item["sk"] in Mail(table).asks_of(registration)
    for turn, _ in upgraded.items("trace"):
        assert Journal(table).trace(turn).turn == turn
    assert len(list(Journal(table).audit_log())) == len(list(upgraded.items("audit")))
    assert Homes(table).chosen() == {platform: item["target"] for platform, item in upgraded.items("home")}
    assert Homes(table).paired_by("telegram", upgraded.callers["pairing_code"])
    assert (controls.switches().killed, controls.switches().router_off) == ({"locked"}, True)
    today = controls.today(upgraded.callers["quota_holder"], ["helper"])
    assert today.turns
    assert today.spent_usd["helper"] > 0
    for id in (item["id"]["S"] for item in upgraded.parts["outcomes"] if "outcome" in item):
        assert Outcomes(upgraded.dynamodb, OUTCOMES).read(id).id == id


def small_items_of_later_kinds_read_as_they_were_written(upgraded):
    table = upgraded.table_then
    chats = Chats(table)
    for key, item in upgraded.items("split"):
        assert chats.split_message(*key.rsplit(":", 1)).key == item["key"]
    for allowance, item in upgraded.items("hints"):
        assert not chats.count_hint(allowance, item["given"][0], limit=99)
    for id, item in upgraded.items("draft"):
        assert Drafts(table).get(id).values == json.loads(item["draft"])["values"]
    for key, item in upgraded.items("author"):
        address, quoted = key.rsplit(":", 1)
        post = Mail(table).post_at(SimpleNamespace(addresses=[address]), quoted)
        assert post.id == json.loads(item["post"])["id"]
    for registration, item in upgraded.items("turns"):
        assert item["id"] in Mail(table).turns_of(registration)
    for root, item in upgraded.items("following"):
        assert not Controls(table).count_following(root, "another", limit=len(item["turns"]))
    for _, item in upgraded.items("approvals"):
        assert json.loads(item["record"]) in Approvals(table).since(None)
    assert [token.caller for token in Tokens(table).read()] == ["ci"]
    assert upgraded.stack.read_config().agents["spare99"].description == "Helps"

    signals = Signals(upgraded.dynamodb, OUTCOMES)
    stored = {tuple(item["id"]["S"].split("#")): item for item in upgraded.parts["outcomes"]}
    ended = [
        signals.read_ended(key[1]).recent[0] == item["r0"]["S"]
        for key, item in stored.items()
        if "r0" in item
    ]
    inboxes = [signals.read_inbox(key[1]) for key, item in stored.items() if "latest" in item]
    assert ended
    assert all(ended)
    assert inboxes
    assert all(inboxes)


def gates_forms_and_files_go_on(upgraded):
    client, ci = upgraded.client, upgraded.box.client(caller="ci")
    for name, caller in (("gate", ci), ("form", client)):
        assert caller.start(**upgraded.callers["asks"][name]["request"]).id == upgraded.id_of(name)
        upgraded.deliver(name)
    assert ci.redeem(upgraded.id_of("gate"), gate="prod", subject="v43").approved
    assert client.get(upgraded.id_of("form")).data == {"note": "Box was wet", "reason": "damaged"}
    assert client.download(client.get(upgraded.id_of("file")).files[0]) == b"fine"


def keys_still_join(upgraded):
    client, callers = upgraded.client, upgraded.callers
    for name in ("slack button", "quorum", "ended"):
        assert client.start(**callers["asks"][name]["request"]).id == upgraded.id_of(name)
    with pytest.raises(RequestError, match="another request"):
        client.start("slack", "Something else?", key="quorum")
    assert client.wait(upgraded.id_of("ended")).approved
    assert client.send(**callers["sent"]).id == callers["receipt"]["id"]
    assert upgraded.box.calls("slack", "chat.postMessage") == []


def old_buttons_and_questions_still_answer(upgraded):
    for name in (f"{platform} {how}" for platform in CHAT_PLATFORMS for how in ("button", "reply")):
        assert not upgraded.stored(name).ended
        upgraded.deliver(name)
        outcome = upgraded.client.get(upgraded.id_of(name))
        assert (name, outcome.status, getattr(outcome, "text", None)) == (name, "reply", "us")


def an_old_whatsapp_tag_confirms_a_post(upgraded):
    assert upgraded.stored("in flight").deliveries[0].state != "posted"
    upgraded.deliver("status")
    assert upgraded.stored("in flight").deliveries[0].state == "posted"


def a_running_execution_finishes(upgraded):
    executions, aws = upgraded.parts["executions"], upgraded.stack.client("stepfunctions")
    for function in ("lifecycle", "conversation"):
        results = {payload["step"]: upgraded.invoke(function, payload) for payload in executions[function]}
        # In 0.1.0 a conversation ran under the ask's definition.
        has_close = f"{function}_definition" not in executions
        assert results.keys() == {"advance", "wait", *["close"] * has_close}

    (current,) = [
        each for each in aws.list_state_machines()["stateMachines"] if each["name"] == f"{STACK}-ask"
    ]
    role = aws.describe_state_machine(stateMachineArn=current["stateMachineArn"])["roleArn"]
    lifecycle = upgraded.box.outputs["ApiFunctionArn"].removesuffix("api") + "lifecycle"
    definition = json.dumps(executions["definition"]).replace("${Partition}", "aws")
    ask = upgraded.stored("quorum")
    old = aws.create_state_machine(
        name=ask.ref, roleArn=role, definition=definition.replace("${FunctionArn}", lifecycle)
    )
    run = aws.start_execution(stateMachineArn=old["stateMachineArn"], input=json.dumps({"ref": ask.ref}))
    eventually(lambda: upgraded.stored("quorum").token != ask.token)
    upgraded.deliver("second vote")
    output = eventually(lambda: aws.describe_execution(executionArn=run["executionArn"]).get("output"))
    outcome = upgraded.client.get(ask.id)
    assert json.loads(output)["approved"]
    assert (outcome.approved, [vote.by.name for vote in outcome.votes]) == (True, ["ana", "ben"])


def mail_and_conversations_go_on(upgraded):
    read = upgraded.callers["read"]
    inbox = upgraded.client.mailbox(read["agent_key"])
    assert [message["text"] for message in upgraded.invoke("api", read)["messages"]] == ["Read"]
    assert [message.text for message in inbox.read_inbox()] == ["Unread"]
    assert [message.text for message in inbox.read_conversation("caller")] == ["Read", "Unread"]
    assert [agent.name for agent in upgraded.client.search_agents("records").agents] == ["archivist"]

    eventually(lambda: upgraded.client.get_agent("helper"))
    upgraded.deliver("command")
    chat = upgraded.box.chat("telegram")
    eventually(lambda: any("helper (talking to you now)" in message.text for message in chat.messages))
