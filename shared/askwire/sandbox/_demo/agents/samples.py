"""Two example agents. Neither touches anything outside the chat."""

import re

import askwire
from askwire import Reply, Turn


@askwire.agent
def deploy(turn: Turn) -> str:
    """Takes part in conversations, and asks someone else before it acts."""
    if (build := re.search(r"\d+", turn.text)) is None:
        return 'Which build? Say, for instance, "deploy build 42". Say "new" to go back to the router.'
    who = turn.person.name if turn.person else "Someone"
    question = f'{who} wants to deploy build {build[0]}. Is staging green? Say "go ahead" if so.'
    turn.progress("Waiting for #ops")
    answer = turn.ask("slack:#ops", question, timeout_s=300)
    if not isinstance(answer, Reply):
        return f"Build {build[0]} stays where it is: the question to #ops ended as {answer.status}."
    # Free text is a poor gate, so only the exact words count. A real deploy would use turn.approve.
    if "go ahead" not in (clause.strip() for clause in re.split(r"[,.!]", answer.text.lower())):
        return f'Build {build[0]} stays where it is. {answer.by.name} in #ops said: "{answer.text[:500]}"'
    said = f'{answer.by.name} in #ops said: "{answer.text[:500]}"'
    return f"**Deploying build {build[0]}**\n\n- Target: `production`\n- {said}"


@askwire.agent
def words(turn: Turn) -> str:
    """Does single tasks, so the router delegates to it."""
    return f"Words in that message: {len(turn.text.split())}."
