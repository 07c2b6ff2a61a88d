"""An agent that does what the first word of its turn says."""

import askwire


@askwire.agent
def work(turn):
    verb, _, rest = turn.text.partition(" ")
    if turn.outcome is not None:
        return f"Went on after {turn.outcome.text}"
    if verb == "ask":
        return f"Heard {turn.ask('origin', rest).text}"
    if verb == "start":
        turn.start("origin", rest)
        return None
    if verb == "copy":
        turn.progress(rest)
        return "Copied", askwire.File("copy.txt", turn.download(turn.files[0]))
    if verb == "fail":
        raise ValueError(rest)
    turn.charge(0.01)
    return f"Did {turn.text}"


def handler(event, context):
    # The run reads this log to learn the secret that it must find nowhere else.
    print("turn secret:", event["turn"])
    work(event, context)
