"""Agents that do what a test's message says, and otherwise answer with the turn that they got."""

import json
from functools import cache

import boto3

import askwire


@askwire.agent
def handler(turn):
    if turn.outcome is not None:
        return {"outcome": turn.outcome.to_dict(), "context": turn.context, "history": len(turn.history)}
    match turn.text.split(maxsplit=1):
        case ["raise"]:
            raise ValueError("as asked")
        case ["ramble"]:
            return "x" * 40_001
        case ["ask", target]:
            return turn.ask(target, "Which one?").to_dict()
        case ["start", target]:
            turn.start(target, "Which one?", context={"build": 42})
            return None
        case ["join", key]:
            turn.start("origin", "Which one?", key=key)
            return None
        case ["reveal"]:
            return turn.ask("origin", turn._calls.defaults["turn"]).to_dict()
        case ["charge", usd]:
            turn.charge(float(usd))
        case ["say", words]:
            return words
    return {
        "id": turn.id,
        "agent": turn.agent,
        "text": turn.text,
        "input": turn.input,
        "person": turn.person and turn.person.id,
        "origin": turn.origin,
        "note": turn.note,
        "history": [remark.agent or remark.text for remark in turn.history],
    }


def stalling(event, context):
    """Takes its turn as another language would, shows its secret in #ops, and never finishes."""
    call(op="begin_turn", turn=event["turn"], key="only", seconds_left=0.1)
    call(op="send", target="slack:#ops", text=event["turn"])


def call(**request):
    return client().invoke(FunctionName="askwire-api", Payload=json.dumps(request))


@cache
def client():
    return boto3.client("lambda")
