"""Event: {"key": "build-412"}"""

from askwire import Client

client = Client()


def handler(event, context):
    return client.ask(
        "slack:#ops",
        "Is staging green?",
        timeout_s=600,
        # An SDK that invokes this function again gets a new request id. The event's key stays the same,
        # so the second invocation joins the first one's question.
        key=event.get("key"),
        # The ask closes before this function's time is up.
        lambda_context=context,
    ).to_dict()
