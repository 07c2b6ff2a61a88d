"""What `doctor` checks of named callers and gates."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from pydantic import ValidationError

from askwire._channels.errors import ChannelError
from askwire._operator import aliases, destinations
from askwire._operator.destinations import Destination
from askwire._operator.findings import Finding, fault, ok
from askwire._operator.stack import Stack
from askwire._rules.asks import create, warnings
from askwire._rules.chats.people import Audience
from askwire._rules.chats.targets import BadTarget
from askwire._rules.config.config import Config
from askwire._rules.config.gates import GateSettings
from askwire._rules.errors import AskwireError
from askwire._service.people import People
from askwire._store.config import ConfigStore


def examine(stack: Stack, config: Config, connected: Mapping[str, str]) -> Iterator[Finding]:
    for name, gate in config.gates.items():
        problems = [*_chat_problems(stack, config, connected, gate), *_people_problems(stack, config, gate)]
        for problem in problems:
            yield fault(f"gate {name}", problem, f"Fix that, or change [gates.{name}] in askwire.toml.")
        if not problems:
            yield ok(f"gate {name}", f"{gate.quorum} of {', '.join(gate.responders)} in {gate.target}.")
    found = aliases.existing(stack.client("lambda"), stack.name) if config.callers else {}
    for name in config.callers:
        if aliases.follows_deploys(found.get(name)):
            yield ok(f"caller {name}", found[name]["AliasArn"])
        else:
            problem = "Its alias of the API function is missing, or points at a published version."
            yield fault(f"caller {name}", problem, "Run `askwire config apply` again.")


def _chat_problems(
    stack: Stack, config: Config, connected: Mapping[str, str], gate: GateSettings
) -> Iterator[str]:
    for route in gate.routes:
        found = destinations.look_up(stack, config, connected, Destination(route, "chat", route, "ok"))
        if found.status != "ok":
            yield f"{route}: {found.detail}"


def _people_problems(stack: Stack, config: Config, gate: GateSettings) -> Iterator[str]:
    people, platforms = (
        People(ConfigStore(stack.table), stack.channels),
        create.platforms_of(config, gate.routes),
    )
    try:
        audience = people.audience(gate.responders, gate.exclude, quorum=gate.quorum, platforms=platforms)
    except AskwireError as error:
        yield str(error)
        return
    if platforms and (headcount := audience.headcount(platforms) or 0) < gate.quorum:
        yield f"It needs {gate.quorum} approvals, but only {headcount} of its responders can answer now."
    elif all(_bars_its_owner(stack, config, route, audience) for route in gate.routes):
        yield "It asks only in the direct chat of someone who may not answer."


def _bars_its_owner(stack: Stack, config: Config, route: str, audience: Audience) -> bool:
    # A chat that cannot be found is reported as a problem of its own.
    with suppress(BadTarget, ChannelError, ValidationError):
        target = config.expand(route)
        return warnings.bars_its_owner(audience, stack.channels.get(target.platform).resolve(target))
    return False
