"""`askwire doctor`'s checks of agents' functions and of the router's model."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, partial

from botocore.exceptions import ClientError

from askwire._operator import switches
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.config.config import Config
from askwire._rules.parties import ROUTER
from askwire._store.directory import Directory


def examine(stack: Stack, config: Config) -> Iterator[Finding]:
    if not config.agents:
        return
    state = switches.router_state(stack)
    yield _router(stack, config, state)
    # Many agents can share one function.
    function_mistake = cache(partial(_function, stack))
    for name, agent in config.agents.items():
        subject = f"agent {name}"
        if mistake := (
            function_mistake(agent.function)
            if agent.function
            else _registration(stack, name, agent.fingerprint)
        ):
            yield fault(subject, *mistake)
        elif name in state.killed:
            yield warning(subject, "Its kill switch is thrown.", f"Run `askwire resume {name}`.")
        elif not agent.start:
            yield warning(subject, "Only the operator may start it.", f"Set start under [agents.{name}].")
        elif agent.fingerprint:
            yield ok(subject, "It is registered with this fingerprint, and gets its turns as mail.")
        else:
            yield ok(subject, f"{agent.function} exists, and the stack may invoke it.")


def _router(stack: Stack, config: Config, state: switches.RouterState) -> Finding:
    if not state.offered:
        return ok(ROUTER, f"Not offered, so people pick agents themselves: {state.why_not}.")
    if config.models[state.alias].api == "bedrock" and not stack.parameters.get("BedrockModelArns"):
        fix = "Deploy with its ARN in the parameter BedrockModelArns."
        return fault(ROUTER, "The stack may call no Bedrock model.", fix)
    return ok(ROUTER, f"Offered, on {state.alias}. `askwire run router hello` tries the model.")


def _registration(stack: Stack, name: str, fingerprint: str | None) -> tuple[str, str] | None:
    """Return what is wrong with a registered agent, and the fix."""
    entry = Directory(stack.table).get(name)
    if entry is None:
        fix = f"Remove [agents.{name}], let the agent register, and add it back with the new fingerprint."
        return "It is not registered.", fix
    if entry.registration != fingerprint:
        return "Another key holds this name.", "Ask the agent's owner for its fingerprint, and correct it."
    return None


def _function(stack: Stack, function: str) -> tuple[str, str] | None:
    """Return what is wrong with an agent's function, and the fix."""
    # Checked as it will be invoked: with its version or alias, if it has one.
    here = stack.output("ApiFunctionArn").removesuffix(f"{stack.name}-api")
    arn = function if function.startswith("arn:") else here + function
    allowed = stack.parameters.get("AgentFunctionArns") or f"{here}{stack.name}-agent-*"
    if not any(fnmatchcase(arn, pattern) for pattern in allowed.split(",")):
        fix = "Deploy with its ARN in the parameter AgentFunctionArns."
        return f"The stack may not invoke {function}. It may invoke {allowed}.", fix
    try:
        stack.client("lambda").get_function_configuration(FunctionName=function)
    except ClientError as error:
        if error.response["Error"]["Code"] != "ResourceNotFoundException":
            raise
        return f"There is no function {function}.", "Deploy it, or correct askwire.toml."
    return None
