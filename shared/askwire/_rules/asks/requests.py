"""The requests to ask, send and look up an ask, checked the same way in the client and in the function."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PlainSerializer,
    PrivateAttr,
    StrictBool,
    StrictInt,
    model_validator,
)

from askwire._rules import durations, ids, limits
from askwire._rules.chats import labels, targets
from askwire._rules.chats.people import People
from askwire._rules.chats.policy import Policy
from askwire._rules.content import wire
from askwire._rules.forms.schema import form_of, to_schema
from askwire._rules.model import Input
from askwire._rules.plain import plain
from askwire._rules.request import (
    AgentKey,
    Answer,
    AskId,
    Key,
    MessageId,
    Readable,
    Request,
    Subject,
    TargetText,
    Text,
    TurnSecret,
    check_subject,
    limited,
)


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/<>|][^\s<>|]*", url, re.IGNORECASE) or not url.isprintable():
        raise ValueError(
            "must be an http:// or https:// address, with spaces and <, > and | percent-encoded."
        )
    return url


def _context(value: Any) -> Any:
    # Measured level by level before it is encoded, since a small object can refer to a huge one many times.
    level, depth = [value], 0
    while level:
        if sum(map(_least_json_bytes, level)) > limits.MAX_CONTEXT_BYTES:
            raise ValueError(_CONTEXT_TOO_LARGE)
        level = [item for item in level if isinstance(item, Mapping | list | tuple)]
        if level and (depth := depth + 1) > limits.MAX_CONTEXT_DEPTH:
            raise ValueError(f"is nested over {limits.MAX_CONTEXT_DEPTH} levels deep. Flatten it.")
        level = [
            child
            for item in level
            for child in ((*item, *item.values()) if isinstance(item, Mapping) else item)
        ]
    try:
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError):
        raise ValueError("must be JSON: objects, lists, text, finite numbers, booleans and null.") from None
    if len(encoded) > limits.MAX_CONTEXT_BYTES:
        raise ValueError(_CONTEXT_TOO_LARGE)
    return json.loads(encoded)


def _least_json_bytes(value: Any) -> int:
    """Return a lower bound for the value's size as JSON, without the values nested in it."""
    if isinstance(value, int):
        return value.bit_length() // 4
    return len(value) if isinstance(value, str | Mapping | list | tuple) else 0


def _read_timeout(value: object) -> tuple[float, str | None]:
    """Return the timeout in seconds, and a warning if the value is unusable and the default applies."""
    try:
        seconds = durations.to_seconds(value)
    except ValueError as error:
        cause = str(error)
    else:
        if 0 < seconds < math.inf:
            return limits.timeout_or_default(seconds), None
        cause = "is not a positive, finite duration."
    default_s = limits.DEFAULT_TIMEOUT_S
    return default_s, f"timeout_s {cause} The default of {default_s:g} seconds is used."


def _pairs(example: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        flat = isinstance(value, list | tuple) and any(isinstance(each, str | int | float) for each in value)
        if flat or isinstance(value, str | Mapping):
            raise ValueError(f"must be a list of pairs, as in [{example}].")
        return value

    return BeforeValidator(check)


_CONTEXT_TOO_LARGE = f"is over {limits.MAX_CONTEXT_BYTES} bytes as JSON. Store it elsewhere and pass its key."
Label = Annotated[str, limited(limits.MAX_LABEL_CHARS, strip=True), Readable]
Url = Annotated[str, limited(limits.MAX_URL_CHARS, strip=True), AfterValidator(_url)]
Choice = Annotated[Label, AfterValidator(labels.check_visible)]
_Duration = BeforeValidator(durations.to_seconds)
Seconds = Annotated[float, Field(strict=True, ge=0, le=limits.LONGEST_TIMEOUT_S, allow_inf_nan=False)]
Links = Annotated[
    tuple[tuple[Label, Url], ...], Field(max_length=limits.MAX_LINKS), _pairs('["Diff", "https://…"]')
]
Fields = Annotated[
    dict[Annotated[str, limited(limits.MAX_LABEL_CHARS), Readable], wire.FieldValue],
    Field(max_length=limits.MAX_FIELDS),
]
_CodeText = Annotated[str, limited(limits.MAX_CONTENT_BYTES)]
Code = Annotated[
    _CodeText,
    Readable,
    BeforeValidator(wire.code_from_wire, json_schema_input_type=_CodeText | wire.Encoded),
    PlainSerializer(wire.code_to_wire),
]
Escalations = Annotated[
    tuple[tuple[Annotated[Seconds, _Duration], TargetText], ...],
    Field(max_length=limits.MAX_ESCALATIONS),
    _pairs('[600, "telegram"]'),
]


class Outgoing(Request):
    """The fields that asking and sending share."""

    target: TargetText = Field(description="Where to post, such as `slack:#ops`.")
    text: Text = Field(description="The question or message. It is shown as it is, and pings nobody.")
    markdown: StrictBool = Field(
        default=False, description="Format the text as CommonMark. Approvals refuse it."
    )
    notify: People = Field(default=(), description="People to mention. It does not limit who may answer.")
    links: Links = Field(default=(), description="Pairs of a label and an `http` or `https` address.")
    fields: Fields = Field(default={}, description="Labelled values to show below the text.")
    code: Code | None = Field(
        default=None, repr=False, description="Text to show in monospace. Long code is attached as a file."
    )
    files: wire.Files = Field(default=(), description="Files to post before the question or message.")
    key: Key | None = Field(
        default=None, description="An idempotency key. The same key and request never post twice."
    )
    origin: TargetText | None = Field(
        default=None, description="The chat that the target `origin` stands for."
    )
    policy: Policy | None = Field(
        default=None, description="A second send policy, which can only narrow the stack's."
    )
    agent_key: AgentKey | None = Field(
        default=None, description="Act as the registered agent that has this key."
    )
    turn: TurnSecret | None = Field(
        default=None, description="Act as the agent whose event held this `turn`."
    )

    @property
    def has_content(self) -> bool:
        return bool(self.fields or self.code or self.files)

    @model_validator(mode="after")
    def _content_fits(self) -> Self:
        wire.check_total(self.code, self.files)
        return self

    def in_full(self, target: str) -> str:
        return self.origin if self.origin and targets.spelling(target) == targets.ORIGIN else target

    def fingerprint(self) -> str:
        """Return a hash that is equal for two requests that count as the same under one idempotency key."""
        return hashlib.sha256(json.dumps(self._compared_fields(), sort_keys=True).encode()).hexdigest()

    def _compared_fields(self) -> dict[str, Any]:
        # Defaults are left out, so that a version with more fields still matches stored keys.
        ignored = {
            "op",
            "key",
            "origin",
            "policy",
            "timeout_s",
            "max_timeout_s",
            "context",
            "task_token",
            "callback_id",
            "asked_by",
        }
        compared = self.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
        people: dict[str, Any] = {
            field: sorted(compared[field])
            for field in ("notify", "responders", "exclude")
            if field in compared
        }
        return {**compared, **people, "target": targets.spelling(self.in_full(self.target))}


class Send(Outgoing):
    """Post a message that wants no answer."""

    op: Literal["send"]
    in_reply_to: MessageId | None = Field(
        default=None,
        description="The id of mail that this agent got or sent. "
        f"The answer to a person's turn may have a `text` of {limits.MAX_ANSWER_CHARS:,} characters.",
    )

    @model_validator(mode="after")
    def _replies_as_an_agent(self) -> Self:
        if self.in_reply_to and not self.agent_key:
            raise ValueError(
                "in_reply_to: only a registered agent can reply to mail. Send it from a mailbox."
            )
        return self

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> "Send":
        answers_a_turn = cls is Send and ids.is_turn(data.get("in_reply_to"))
        return _TurnAnswer.parse(data) if answers_a_turn else super().parse(data)


class _TurnAnswer(Send):
    """A registered agent's reply to a turn, which may be as long as any agent's answer."""

    text: Answer


class ToolOption(Input):
    name: Annotated[str, limited(200), Readable, AfterValidator(check_subject)]
    run: Annotated[str, limited(200), Readable] | None = Field(
        default=None, description="The run's id. If it is given, the question offers a grant for that run."
    )


class Start(Outgoing):
    """Post a question. `ask` and `start` are the same, and `approve` sets `approval`. All return at once."""

    op: Literal["ask", "start", "approve"]
    timeout_s: Annotated[float, BeforeValidator(lambda value: _read_timeout(value)[0])] = Field(
        default=limits.DEFAULT_TIMEOUT_S, description="How long the ask stays open."
    )
    max_timeout_s: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = Field(
        default=None, description="Shortens the timeout, or a gate's own, if that is longer."
    )
    choices: tuple[Choice, ...] = Field(
        default=(),
        max_length=limits.MAX_CHOICES,
        description="Labels to show as buttons. Only one of them then counts as an answer.",
    )
    responders: People | None = Field(
        default=None,
        description="Who may answer. Without it, anyone in the chat may. An empty list is an error.",
    )
    exclude: People = Field(default=(), description="Who may not answer. It wins over `responders`.")
    any_message: StrictBool = Field(
        default=False,
        description="In a group, the next message answers, even if it is not a reply to the question.",
    )
    accept_files: StrictBool = Field(default=False, description="A file with no words is an answer too.")
    form: Annotated[Any, AfterValidator(lambda source: to_schema(form_of(source)))] = Field(
        default=None,
        description="A flat JSON Schema of the values to ask for. An approval shows its defaults, to edit.",
        json_schema_extra={"anyOf": [{"type": "object"}, {"type": "null"}]},
    )
    approval: StrictBool = Field(default=False, description="Make the ask an approval. `approve` sets it.")
    quorum: StrictInt = Field(
        default=1, ge=1, le=limits.MAX_QUORUM, description="How many different people must approve."
    )
    subject: Subject | None = Field(
        default=None, description="One line that names what is approved, such as a digest."
    )
    tool: ToolOption | None = Field(
        default=None,
        description="The tool whose call is approved. The key then holds for as long as the ask is kept.",
    )
    remind_every_s: Annotated[Seconds, Field(gt=0), _Duration] | None = Field(
        default=None, description="Post a reminder at this interval until the ask ends."
    )
    escalate: Escalations = Field(
        default=(),
        description="Pairs of a delay and a target. After each delay, that chat gets the same ask.",
    )
    context: Annotated[Any, AfterValidator(_context)] = Field(
        default=None,
        description="Any JSON. It comes back in the outcome's event, and is never shown in the chat.",
    )
    task_token: Annotated[str, limited(2048), Readable] | None = Field(
        default=None, description="A Step Functions task token, which gets the outcome."
    )
    callback_id: Annotated[str, limited(1024), Readable] | None = Field(
        default=None, description="A durable function's callback id, which gets the outcome."
    )
    asked_by: Annotated[str, limited(200)] | None = Field(
        default=None, description="A label for the timeline. It is not verified, so it is shown as a claim."
    )

    _timeout_warning: str | None = PrivateAttr(default=None)

    @property
    def timeout_warning(self) -> str | None:
        """Why the default timeout was used in place of the one given, if it was."""
        return self._timeout_warning

    @model_validator(mode="wrap")
    @classmethod
    def _note_unusable_timeout(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        request = validate(data)
        if isinstance(data, Mapping) and "timeout_s" in data:
            request._timeout_warning = _read_timeout(data["timeout_s"])[1]
        if request._timeout_warning and request.gate is not None:
            raise ValueError("timeout_s: must be a positive duration. Leave it out to use the gate's own.")
        return request

    @property
    def gate(self) -> str | None:
        """The name of the gate that is the target, if one is."""
        return targets.gate_named(self.target)

    @property
    def is_approval(self) -> bool:
        return self.approval or self.op == "approve" or (self.op == "start" and self.gate is not None)

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.responders is not None and not self.responders:
            raise ValueError(
                "responders: is empty, so nobody could answer. Leave it out to let anyone answer."
            )
        if len(set(map(plain, self.choices))) < len(self.choices):
            raise ValueError("choices: two are the same but for case or spaces. Make them differ.")
        if alike := labels.find_lookalikes(self.choices):
            raise ValueError(
                f"choices: choices[{alike[0]}] and choices[{alike[1]}] look alike, so a person could pick "
                "the wrong one. Make them differ."
            )
        if self.is_approval and self.markdown:
            raise ValueError(
                "markdown: an approval's text is shown exactly as it is. Use fields or code instead."
            )
        if self.is_approval and self.choices:
            raise ValueError("choices: an approval has its own two. Leave them out, or use ask.")
        if self.op == "approve" and "approval" in self.model_fields_set and not self.approval:
            raise ValueError("approval: cannot be false in approve. Leave it out, or use ask.")
        if self.accept_files and (self.is_approval or self.choices):
            raise ValueError("accept_files: a file cannot approve or pick a choice. Ask for it separately.")
        if self.tool and not (self.is_approval and self.subject):
            raise ValueError("tool: applies only to an approval with a subject, which is then redeemed.")
        if self.quorum > 1 and not self.is_approval:
            raise ValueError("quorum: applies only to approvals. Use approve, or set approval.")
        return self

    @model_validator(mode="after")
    def _form_agrees(self) -> Self:
        if self.form is None:
            return self
        if self.choices or self.accept_files:
            raise ValueError(
                "form: cannot be used with choices or accept_files. Make a choice one of its fields."
            )
        form = form_of(self.form)
        if self.is_approval and (missing := form.check(form.defaults)[1]):
            raise ValueError(
                f"form: field {next(iter(missing))!r} has no value to approve. "
                "Pass an instance of the model, or give the field a default."
            )
        return self

    def _compared_fields(self) -> dict[str, Any]:
        escalate = [(after_s, targets.spelling(self.in_full(target))) for after_s, target in self.escalate]
        # A call that is resumed in another process may be in another run.
        tool = {"tool": self.tool.name} if self.tool else {}
        return {**super()._compared_fields(), **tool, "approval": self.is_approval, "escalate": escalate}


class Lookup(Request):
    """Read or withdraw an ask. `wait` is `get`: the function never blocks, so call it again."""

    op: Literal["get", "wait", "cancel"]
    id: AskId
    agent_key: AgentKey | None = None
    signal: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = Field(
        default=None, description="For askwire's own clients, which share one poll among many waits."
    )
