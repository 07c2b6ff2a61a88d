"""Asking at a gate. The operator sets its rule, and a caller can only make that stricter."""

from collections.abc import Sequence

from askwire._rules import limits
from askwire._rules.asks import deliver
from askwire._rules.asks.ask import Ask, Gate
from askwire._rules.asks.requests import Start
from askwire._rules.chats import targets
from askwire._rules.chats.chat import Failure
from askwire._rules.chats.people import Audience
from askwire._rules.chats.policy import Policy, matches
from askwire._rules.chats.targets import gate_named
from askwire._rules.config.config import Config
from askwire._rules.config.gates import GateSettings
from askwire._rules.errors import RequestError
from askwire._rules.model import did_you_mean

# What a caller may give at a gate. An option that is not listed here is refused.
_CALLERS_OPTIONS = {
    *("op", "target", "key", "approval", "origin", "policy", "agent_key", "turn", "asked_by"),
    *("context", "task_token", "callback_id"),
    *("text", "subject", "tool", "links", "fields", "code", "files", "form"),
    *("responders", "exclude", "quorum", "timeout_s", "max_timeout_s"),
}


def settings_for(request: Start, caller: str | None, config: Config) -> GateSettings | None:
    """Return the gate that a request names, if any. Raises RequestError if it may not be asked so."""
    if any(gate_named(request.in_full(target)) is not None for _, target in request.escalate):
        raise RequestError("escalate: a gate can only be the target. Escalate to a chat.")
    if (name := request.gate) is None:
        return None
    if (gate := config.gates.get(name)) is None:
        near = did_you_mean(name, config.gates)
        raise RequestError(f"target: {name!r} is not under [gates] in askwire.toml.{near}")
    if gate.callers is not None and caller not in gate.callers:
        who = f"the caller {caller!r}" if caller else "unnamed callers"
        raise RequestError(
            f"target: the gate {name!r} is closed to {who}. Ask as {' or '.join(gate.callers)}."
        )
    _check_only_tightens(request, gate)
    return gate


def in_force(request: Start, gate: GateSettings) -> Start:
    """Return the request with the gate's rule in it. The caller's own responders are left to `narrowed`."""
    has_timeout = "timeout_s" in request.model_fields_set
    return request.but(
        target=gate.target,
        approval=True,
        responders=gate.responders,
        exclude=(*gate.exclude, *request.exclude),
        quorum=max(gate.quorum, request.quorum),
        notify=gate.notify,
        remind_every_s=gate.remind_every_s,
        escalate=gate.escalate,
        timeout_s=request.timeout_s if has_timeout else gate.timeout_s or limits.DEFAULT_TIMEOUT_S,
    )


def narrowed(whole: Audience, chosen: Audience) -> Audience:
    """Limit a gate's audience to the responders that the caller chose, who must all be in it."""
    if chosen.responders is None or not {*chosen.responders} <= {*(whole.responders or ())}:
        raise RequestError(
            "responders: names someone who is not one of the gate's responders. A caller can only name fewer."
        )
    return whole.but(responders=chosen.responders)


def mark(ask: Ask, name: str, gate: GateSettings, request: Start) -> Ask:
    """Record on a new ask which gate it is for, and the rule as it was written."""
    stored = Gate(
        name=name,
        responders=request.responders or gate.responders,
        exclude=tuple(dict.fromkeys((*gate.exclude, *request.exclude))),
        retention_s=gate.retention_days * 86_400,
    )
    # The redemption is stored in the ask, so the ask must last as long as it can be redeemed.
    retention_s = max(ask.retention_s, int(gate.valid_for_s) + 86_400)
    return ask.but(gate=stored, valid_for_s=gate.valid_for_s, retention_s=retention_s)


def denies(policy: Policy, name: str) -> bool:
    """Return whether a send policy denies the gate by name, whatever its chats are."""
    return _names_gate(policy.deny, name)


def allows(policy: Policy, name: str) -> bool:
    """Return whether a send policy allows the gate by name, whatever its chats are."""
    return _names_gate([each for each in policy.allow if gate_named(each) is not None], name)


def refused(ask: Ask, failure: Failure, now: float) -> Ask:
    """End a new ask without trying any of its chats."""
    ask = ask.but(deliveries=ask.deliveries[:1])
    return deliver.failed(ask, 0, failure, now)


def _names_gate(patterns: Sequence[str], name: str) -> bool:
    return any(matches(targets.spelling(pattern), f"gate:{name}") for pattern in patterns)


def _check_only_tightens(request: Start, gate: GateSettings) -> None:
    given = request.model_fields_set
    if not request.is_approval or ("approval" in given and not request.approval):
        raise RequestError("target: a gate takes only approvals. Use approve, or start.")
    for option in sorted(given - _CALLERS_OPTIONS):
        if getattr(request, option) != Start.model_fields[option].get_default(call_default_factory=True):
            raise RequestError(f"{option}: a caller cannot set this at a gate. Leave it out.")
    if "quorum" in given and request.quorum < gate.quorum:
        raise RequestError(f"quorum: this gate needs {gate.quorum}, and a caller can only raise that.")
    if "timeout_s" in given and gate.timeout_s and request.timeout_s > gate.timeout_s:
        raise RequestError(
            f"timeout_s: this gate allows {gate.timeout_s:g} s, and a caller can only shorten that."
        )
