"""Take this version's snapshot in a sandbox: python -m tests.snapshots.make

It replaces the folder of the same version. A released version's folder is never changed.
"""

import json
import re
import tempfile
import time
import tomllib
from importlib import import_module
from pathlib import Path

from askwire import Client, File, _app, _names, _store
from askwire._rules.asks.ask import ref_of
from askwire._store.table import FORMAT
from askwire.sandbox import Sandbox
from tests.security.deployment import NAME, Deployment
from tests.security.full_run import FullRun, Refund
from tests.snapshots.stored import FOLDER, Snapshot, kind_of
from tests.support import eventually

# An item that shows a new value of one of these shows a new state.
STATES = ("state", "status", "reason", "kind", "how", "platform", "refused_by")
# Closed ones are in versions.json. In the table they would only be more to load.
BULKY = ("ask", "conversation")
PROPOSED = Refund.model_json_schema()
PROPOSED["properties"]["note"]["default"] = "Box was wet"
PROPOSED["properties"]["reason"]["default"] = "damaged"


def main():
    # Not the installed package's, which is the earlier one until it is installed again.
    version = tomllib.loads((FOLDER.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    snapshot = Snapshot(FOLDER / f"format-{FORMAT}-v{version}")
    with Sandbox() as box, tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(box, Path(folder))
        deployment.chats.connect_all(deployment.outputs)
        run = FullRun(deployment)
        run.play()
        before = {key_of(item): item for item in scan(deployment, _names.state_table(NAME))}
        parts = leave_work_open(run)
        deployment.chats.flush()
        take(snapshot, deployment, before, parts)
    print(f"Wrote {snapshot.folder}")


def leave_work_open(run):
    """Asks, mail and a conversation for a later version to finish, with the webhooks that will."""
    client, chats, asks, webhooks = run.client, run.chats, {}, {}

    def start(name, target, *, by=client, **options):
        request = {"target": target, "text": f"{name}?", "timeout_s": 3600, "key": name, **options}
        ask = by.start(**request)
        asks[name] = {"id": ask.id, "request": request}
        stored = run.until(ask, lambda stored: stored.token and stored.deliveries[0].state == "posted")
        return run.post_in(chats.chat(stored.deliveries[0].chat.address), f"{name}?")

    def keep(name, webhook):
        webhooks[name] = {"platform": webhook.platform, "payload": webhook.payload}

    # Pairing has moved Telegram's home.
    run.configure(in_pages=True)
    chats.chat("telegram").say("/use helper greet")
    run.post_in(chats.chat("telegram"), "Did greet")
    eventually(lambda: not run.busy_conversations(chats.chat("telegram")))
    start("ended", "slack", approval=True).press("Approve")
    ended = client.wait(asks["ended"]["id"])
    run.until(ended, lambda stored: stored.told)
    for platform in chats.platforms:
        question = start(f"{platform} button", platform, choices=["eu", "us"])
        keep(f"{platform} button", question.press("us", send=False))
        keep(f"{platform} reply", start(f"{platform} reply", platform).reply("us", send=False))

    question = start("quorum", "slack", approval=True, quorum=2, context={"build": 42}, task_token="sample")
    question.press("Approve", user="ana")
    chats.wait_until(lambda: question.edited)
    keep("second vote", question.press("Approve", user="ben", send=False))

    ci = Client(NAME, caller="ci", session=run.on.stack.session)
    keep("gate", start("gate", "gate:prod", by=ci, subject="v43").press("Approve", user="ana", send=False))
    form = start("form", "slack", approval=True, form=PROPOSED)
    keep("form", form.press("Approve", send=False))
    start("file", "slack").reply("Here", files=[File("log.txt", "fine")])
    run.until(client.wait(asks["file"]["id"]), lambda stored: stored.told)

    start("in flight", chats.person("ben", "whatsapp"))
    chats.flush()
    tag = ref_of(asks["in flight"]["id"])
    keep("status", next(hook for hook in chats.webhooks("whatsapp") if tag in json.dumps(hook.payload)))
    keep("command", chats.chat("telegram").say("/agents", send=False))

    run.on.stack.homes.choose("telegram", chats.chat("telegram").target)
    sent = {"target": "slack", "text": "Released", "key": "sent"}
    inbox = client.register("archivist", "Keeps records")
    client.send("agent:archivist", "Read")
    read = {"op": "read_inbox", "agent_key": inbox.key, "key": "read"}
    run.on.invoke("api", read)
    client.send("agent:archivist", "Unread")
    callers = {"asks": asks, "sent": sent, "receipt": client.send(**sent).to_dict(), "read": read}
    callers["pairing_code"] = run.pairing_code
    callers["quota_holder"] = min(chats.person("ana", platform) for platform in chats.platforms)
    return {"callers": {"taken_at": int(time.time()), **callers}, "webhooks": webhooks}


def take(snapshot, deployment, before, parts):
    asks, history = parts["callers"]["asks"], deployment.history()
    in_source = "".join(path.read_text() for path in Path(_store.__file__).parent.glob("*.py"))
    outcomes = scan(deployment, _names.outcome_table(NAME))
    written = {*map(kind_of, history), *(item["id"]["S"].partition("#")[0] for item in outcomes)}
    if missing := {*re.findall(r'"(\w+)#', in_source), "approvals", "tokens"} - written:
        raise SystemExit(f"The run wrote no item of the kinds {sorted(missing)}. Add a step that does.")

    items = scan(deployment, _names.state_table(NAME))
    table = {key_of(item): item for item in distinct(before.values()) if kind_of(item) not in BULKY}
    table |= {
        key_of(item): item for item in items if before.get(key_of(item)) != item or kind_of(item) == "agents"
    }
    # This one is caught between its post and the platform's answer.
    pk = f"ask#{ref_of(asks['in flight']['id'])}"
    table[pk, "-"] = next(i for i in history if i["pk"]["S"] == pk and '"posting"' in i["ask"]["S"])
    ended = [item for item in outcomes if item["id"]["S"] in (asks["ended"]["id"], asks["file"]["id"])]

    parts |= {
        "state": [table[key] for key in sorted(table)],
        "outcomes": ended + distinct(item for item in outcomes if item not in ended),
        "versions": distinct(history),
        "files": files_of(deployment),
        "secrets": secrets_of(deployment),
        "executions": executions_of(deployment, ref_of(asks["ended"]["id"])),
    }
    for part, value in parts.items():
        snapshot.write(part, value)


def files_of(deployment):
    """The bucket's objects by key. All that the run stores is text."""
    s3, bucket = deployment.stack.client("s3"), deployment.id_of("FilesBucket")
    keys = (each["Key"] for each in s3.list_objects_v2(Bucket=bucket)["Contents"])
    objects = {key: s3.get_object(Bucket=bucket, Key=key) for key in keys}
    return {
        key: {"Body": each["Body"].read().decode(), "Metadata": each["Metadata"]}
        for key, each in objects.items()
    }


def secrets_of(deployment):
    """By parameter, as `askwire connect` stores them, with nothing in them that looks like a real one."""
    found = {"model-default": json.loads(deployment.stack.secrets.read("model-default"))}
    for platform in deployment.chats.platforms:
        model = import_module(f"askwire._channels.{platform}.api").Credentials
        found[platform] = model(**deployment.chats.credentials(platform)).model_dump()
    return {
        _names.secret_parameter("askwire", name): {
            field: re.sub(r"[^:]+$", "sample", value)
            if field.endswith(("token", "secret", "api_key"))
            else value
            for field, value in fields.items()
        }
        for name, fields in found.items()
    }


def executions_of(deployment, ref):
    """A running execution keeps the definition that it began with, and calls whatever code is deployed."""
    aws, found = deployment.stack.client("stepfunctions"), {}
    for function, machine, part, file in (
        ("lifecycle", "Machine", "definition", "machine.asl.json"),
        ("conversation", "ConversationMachine", "conversation_definition", "conversation.asl.json"),
    ):
        found[part] = json.loads((_app.FUNCTIONS / file).read_text())
        done = aws.list_executions(stateMachineArn=deployment.id_of(machine), statusFilter="SUCCEEDED")
        run = max(done["executions"], key=lambda each: (each["name"] == ref, each["startDate"]))
        events = aws.get_execution_history(executionArn=run["executionArn"])["events"]
        entered = [
            event["stateEnteredEventDetails"] for event in events if event["type"] == "TaskStateEntered"
        ]
        states = found[part]["States"]
        found[function] = [payload_of(states[each["name"]], json.loads(each["input"])) for each in entered]
    return found


def payload_of(state, given):
    """The emulator's history has a state's input, but not what the state made of it."""
    values = {"$$.Task.Token": "sample", **{f"$.{name}": value for name, value in given.items()}}
    fields = state["Parameters"]["Payload"].items()
    return {
        name.removesuffix(".$"): values[value] if name.endswith(".$") else value for name, value in fields
    }


def distinct(items):
    """Each item that shows a field or a state that none before it did."""
    kept, seen = [], set()
    for item in items:
        if new := set(features(item, kind_of(item) if "pk" in item else "")) - seen:
            kept.append(item)
            seen |= new
    return kept


def features(value, path):
    if isinstance(value, str) and path.endswith(".S") and value.startswith("{"):
        value = json.loads(value)
    if isinstance(value, dict):
        for name, each in value.items():
            yield from features(each, f"{path}.{name if name.isidentifier() else '*'}")
    elif isinstance(value, list):
        for each in value:
            yield from features(each, path)
    else:
        yield path, value if isinstance(value, bool) or path.rpartition(".")[2] in STATES else None


def scan(deployment, table):
    return list(
        deployment.stack.client("dynamodb").get_paginator("scan").paginate(TableName=table).search("Items")
    )


def key_of(item):
    return item["pk"]["S"], item["sk"]["S"]


if __name__ == "__main__":
    main()
