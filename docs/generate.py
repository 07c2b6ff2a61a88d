"""Fills the generated tables of the reference pages from the code. Run it with `make docs`.

A page marks each one with `<!-- generated: NAME [ARGUMENT] -->` and `<!-- end -->`, where NAME is a key
of TABLES. To change what a table says, edit the description, help text or constant in the code.
"""

import inspect
import json
import re
from collections import defaultdict
from enum import Enum
from pathlib import Path

import typer
from pydantic import BaseModel
from samtranslator.yaml_helper import yaml_parse

import askwire
from askwire import _app
from askwire._cli import COMMANDS
from askwire._cli.app import _build
from askwire._client.options import AskOptions
from askwire._llm.base import MAX_OUTPUT_TOKENS
from askwire._mcp.server import _TOOLS
from askwire._operator import config_file
from askwire._rules import limits as fixed
from askwire._rules import parties, queued_turn, tokens
from askwire._rules.agents import mail, search
from askwire._rules.agents import requests as pages
from askwire._rules.asks import create, form_edits, grants, outcomes
from askwire._rules.asks.requests import Outgoing, Send, Start
from askwire._rules.config.config import MAX_AGENTS, Config
from askwire._rules.conversations import conversation, router
from askwire._rules.forms import form
from askwire._rules.forms import schema as form_schema
from askwire._rules.model import schemas_at
from askwire._service.entry.api import OPERATIONS
from askwire._store import config as stored_config
from askwire.integrations import tools

FOLDER = Path(__file__).parent / "reference"
REGION = re.compile(r"(<!-- generated: (\w+)(?: ([\w .*]+))? -->\n).*?(<!-- end -->)", re.DOTALL)
KB, MB = 1024, 1024 * 1024
# Where each option is explained at length, from asks.md.
MORE = {
    "target": "#targets",
    "timeout_s": "#timeouts",
    "key": "#keys",
    "quorum": "#quorum",
    "remind_every_s": "#reminders",
    "escalate": "#escalation",
    "markdown": "content.md#markdown",
    "accept_files": "content.md#files-in-a-reply",
    "form": "forms.md",
    "subject": "gates.md#subject-and-redeem",
    **dict.fromkeys(("notify", "responders", "exclude"), "#naming-people"),
    **dict.fromkeys(("fields", "code", "files"), "content.md"),
    **dict.fromkeys(("context", "task_token", "callback_id"), "workflows.md"),
}


def options():
    """The options of an ask that Python, JSON and the command line share."""
    rows = [
        (
            f"[`{name}`]({MORE[name]})" if name in MORE else _code(name),
            _default(field),
            "Yes" if name in Send.model_fields else "",
            _description(name, field),
        )
        for name, field in Start.model_fields.items()
        if _is_shared(name)
    ]
    return _table(("Option", "Default", "Also on `send`", "Meaning"), rows)


def json_options():
    """The fields of an ask or a send that the Python client fills in by itself."""
    fields = Start.model_fields | Send.model_fields
    rows = [
        (
            _code(name),
            "Both" if name in Outgoing.model_fields else "Asks" if name in Start.model_fields else "`send`",
            _description(name, field),
        )
        for name, field in fields.items()
        if name != "op" and not _is_shared(name)
    ]
    return _table(("Field", "For", "Meaning"), rows)


def statuses():
    rows = [(_code(status), _code(cls.__name__), _summary(cls)) for status, cls in _outcome_classes()]
    return _table(("`status`", "Class", "Meaning"), rows)


def outcome_fields():
    owners = defaultdict(list)
    for status, cls in _outcome_classes():
        for name, field in cls.model_fields.items():
            if name != "status":
                owners[name, _description(name, field)].append(status)
    everywhere = len(_outcome_classes())
    rows = [
        (_code(name), "All" if len(found) == everywhere else _codes(found), meaning)
        for (name, meaning), found in owners.items()
    ]
    return _table(("Field", "On", "Meaning"), rows)


def receipt_fields():
    fields = askwire.Receipt.model_fields.items()
    return _table(("Field", "Meaning"), [(_code(name), _description(name, each)) for name, each in fields])


def methods():
    return _functions("Method", _public_methods(askwire.Client))


def mailbox_methods():
    """The methods that a mailbox has and a client lacks, or has with other arguments."""
    of_client = {_call(each) for each in _public_methods(askwire.Client)}
    own = [each for each in _public_methods(askwire.Mailbox) if _call(each) not in of_client]
    return _functions("Method", own)


def model_tools():
    return _functions("Tool", [getattr(tools, name) for name in tools.__all__ if name != "bind"])


def operations():
    responses = json.loads((FOLDER.parents[1] / "schemas/response.json").read_text())["$defs"]
    names = defaultdict(list)
    for op, (model, _) in OPERATIONS.items():
        names[model].append(op)
    rows = []
    for model, ops in names.items():
        fields = {name: each for name, each in model.model_fields.items() if name != "op"}
        required = [name for name, each in fields.items() if each.is_required()]
        optional = _codes(name for name in fields if name not in required)
        if issubclass(model, Outgoing):
            optional = "The [options](asks.md#options), and the fields below"
        returned = dict.fromkeys(name for op in ops for name in _returned(responses[op], responses))
        returns = "An [outcome](asks.md#outcomes)" if "approved" in returned else _codes(returned)
        rows.append((_codes(ops), _summary(model), _codes(required), optional, returns))
    return _table(("`op`", "What it does", "Required", "Optional", "Returns"), rows)


def commands(panel):
    rows = []
    for name, command in _commands(panel):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = [
            each.metavar if each.required or "[" in each.metavar else f"[{each.metavar}]"
            for each in arguments
        ]
        # The page has one table of exit codes for all commands.
        paragraphs = [each for each in command.help.split("\n\n") if not each.startswith("Exits ")]
        rows.append((_code(" ".join([name, *usage])), "\n\n".join(paragraphs)))
    return _table(("Command", "What it does"), rows)


def flags(panel):
    """The arguments and flags that this group of commands is the first to take."""
    takers = defaultdict(list)
    for name, command in _commands():
        for each in command.params:
            if not each.hidden and not {"--stack", "--json"} & set(each.opts):
                takers[_flag(each)].append(name)
    here = {name for name, _ in _commands(panel)}
    rows = [(flag, _codes(names), meaning) for (flag, meaning), names in takers.items() if names[0] in here]
    return _table(("Argument or flag", "For", "Meaning"), rows)


def mcp_tools(modules):
    rows = []
    for name, tool in _TOOLS.items():
        if tool.run.__module__.rpartition(".")[2] in modules.split():
            fields = sorted(tool.arguments.model_fields.items(), key=lambda each: not each[1].is_required())
            arguments = ", ".join(
                f"**`{each}`**" if field.is_required() else _code(each) + _in_brackets(_default(field))
                for each, field in fields
            )
            result = _codes(tool.listing.output_schema["properties"])
            rows.append((_code(name), arguments, result, tool.listing.description.partition("\n")[0]))
    return _table(("Tool", "Arguments", "Result", "Description for the model"), rows)


def settings(section):
    """The keys of one section of the config. `*` stands for a name that the operator chooses."""
    path = section.split(".")
    [schema] = [each for each in schemas_at(Config, path) if "properties" in each]
    rows = []
    for name, each in schema["properties"].items():
        default = "required" if name in schema.get("required", ()) else _value(each.get("default"))
        if "description" not in each:
            raise ValueError(f"{section}.{name} needs a description in its model.")
        rows.append((_code(name), default, _allowed(each), each["description"]))
    return _table(("Key", "Default", "Allowed", "Meaning"), rows)


def parameters():
    rows = [
        (_code(name), _value(each["Default"]), _allowed_by_template(each), each["Description"])
        for name, each in yaml_parse(_app.TEMPLATE.read_text())["Parameters"].items()
    ]
    return _table(("Parameter", "Default", "Allowed", "Meaning"), rows)


def outputs():
    found = yaml_parse(_app.TEMPLATE.read_text())["Outputs"]
    return _table(("Output", "Meaning"), [(_code(name), each["Description"]) for name, each in found.items()])


def alarms():
    rows = [
        (_code(name), each["Properties"]["AlarmDescription"])
        for name, each in yaml_parse(_app.TEMPLATE.read_text())["Resources"].items()
        if each["Type"] == "AWS::CloudWatch::Alarm"
    ]
    return _table(("Alarm", "Meaning"), rows)


def limits(group):
    label = f"with labels of {fixed.MAX_LABEL_CHARS} characters"
    subject = max(each.get("maxLength", 0) for each in schemas_at(Start, ["subject"]))
    groups = {
        "asks": {
            "The text of a question, a message or mail": f"{fixed.MAX_TEXT_CHARS:,} characters",
            "A reply's text": f"{fixed.MAX_REPLY_BYTES:,} bytes",
            "`timeout_s`": f"{fixed.DEFAULT_TIMEOUT_CAP_S:,.0f} s, which the operator can raise to "
            f"{fixed.LONGEST_TIMEOUT_S // 86_400} days",
            "A target": f"{fixed.MAX_TARGET_CHARS} characters",
            "`choices`": f"{fixed.MAX_CHOICES}, {label}",
            "`links`": f"{fixed.MAX_LINKS}, {label} and addresses of {fixed.MAX_URL_CHARS:,}",
            "`responders`, `exclude`, a group": f"{fixed.MAX_PEOPLE} entries each",
            "`notify`": f"{fixed.MAX_MENTIONS} people on each platform",
            "`quorum`": f"{fixed.MAX_QUORUM}",
            "`escalate`": f"{fixed.MAX_ESCALATIONS} further chats",
            "`subject`": f"{subject} characters",
            "`key`": f"{fixed.MAX_KEY_CHARS} characters",
            "`context`": f"{fixed.MAX_CONTEXT_BYTES // KB} KB of JSON, {fixed.MAX_CONTEXT_DEPTH} levels deep",
            "Task tokens and callbacks that wait on one ask": f"{fixed.MAX_WAITERS}",
            "A new ask's record, with its people and policies": f"{create._MAX_NEW_RECORD_BYTES // KB} KB",
            "A tool's grant": f"{grants.MAX_CALLS} calls, within {grants.LASTS_S // 60} minutes",
        },
        "content": {
            "`fields`": f"{fixed.MAX_FIELDS}, {label} and values of {fixed.MAX_FIELD_CHARS}",
            "`code` and `files` in one request, or an agent's files": f"{fixed.MAX_FILES} files, and "
            f"{fixed.MAX_CONTENT_BYTES // MB} MB in all",
            "Files from a person, in a reply or a turn": f"{fixed.MAX_INBOUND_FILES}, of "
            f"{fixed.MAX_INBOUND_FILE_BYTES // MB} MB each",
            "A form's fields": f"{form.MAX_FIELDS}, with titles of {form_schema._MAX_TITLE_CHARS} characters",
            "A form's text value": f"{form.MAX_VALUE_CHARS:,} characters",
            "Options in a form's list": f"{form.MAX_OPTIONS}",
            "Edits of an approval's values": f"{form_edits.MAX_EDITS}, and "
            f"{form_edits._MAX_EDITS_BYTES // KB} KB for all versions together",
        },
        "agents": {
            "A bio or a description": f"{parties.MAX_BIO_CHARS} characters",
            "Recipients of `agent:all`": f"{mail.MAX_RECIPIENTS}",
            "`limit` of `read_inbox`": f"{pages.MAX_INBOX_PAGE} (default {pages.PAGE})",
            "`limit` of the other lists": f"{pages.MAX_PAGE} (default {pages.PAGE})",
            "A search": f"{search.MAX_QUERY_WORDS} meaningful words, and {search.MAX_RESULTS} results",
            "An agent's answer to a turn": f"{fixed.MAX_ANSWER_CHARS:,} characters",
            "Messages that wait in one conversation": f"{conversation.MAX_WAITING}",
            "A turn's history": f"{conversation.MAX_HISTORY} remarks, in "
            f"{conversation._MAX_HISTORY_BYTES:,} bytes",
            "Turns that follow from one message's first turn": f"{queued_turn.MAX_HOPS}",
            "Model calls in one turn of the router": f"{router.MAX_MODEL_CALLS}, of "
            f"{MAX_OUTPUT_TOKENS:,} output tokens each",
            "Tasks that the router delegates in one turn": f"{router.MAX_DELEGATIONS}",
        },
        "stack": {
            "The config file": f"{config_file.MAX_FILE_BYTES // MB} MB, {config_file.MAX_DEPTH} levels deep",
            "Agents in the config": f"{MAX_AGENTS:,}",
            "The config's other settings": f"{stored_config.MAX_BYTES // KB} KB as JSON",
            "Tokens for the HTTPS API": f"{tokens.MAX_TOKENS}",
            "The body of an HTTPS request": f"{fixed.MAX_HTTP_BODY_BYTES:,} bytes",
            "The body of a webhook": f"{fixed.MAX_WEBHOOK_BYTES // MB} MB",
        },
    }
    return _table(("What", "At most"), groups[group].items())


TABLES = {
    each.__name__: each
    for each in (
        *(options, json_options, statuses, outcome_fields, receipt_fields, limits),
        *(methods, mailbox_methods, model_tools, operations, commands, flags, mcp_tools),
        *(settings, parameters, outputs, alarms),
    )
}


def filled(text):
    """Return a page with each generated table up to date."""

    def fill(region):
        start, name, argument, end = region.groups()
        return start + (TABLES[name](argument) if argument else TABLES[name]()) + end

    return REGION.sub(fill, text)


def _is_shared(option):
    return option in ("target", "text", "timeout_s", *AskOptions.__annotations__)


def _public_methods(cls):
    return [each for name, each in inspect.getmembers(cls, inspect.isfunction) if not name.startswith("_")]


def _call(function):
    """Return a function's name and parameters, without their types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{function.__name__}{inspect.Signature(bare)}"


def _functions(heading, functions):
    return _table((heading, "What it does"), [(_code(_call(each)), _summary(each)) for each in functions])


def _outcome_classes():
    return [(status, cls) for status, cls in outcomes._BY_STATUS.items() if status != "pending"]


def _returned(schema, definitions):
    """Yield the names of the fields that a response can have."""
    yield from schema.get("properties", ())
    if "$ref" in schema:
        yield from _returned(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    for member in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        yield from _returned(member, definitions)


def _commands(panel=None):
    """Yield the full name and the definition of each command, in the order of `askwire --help`."""
    for entry in COMMANDS:
        if panel is None or entry.panel.startswith(panel):
            command = typer.main.get_command(_build([entry], typed=entry.name)).commands[entry.name]
            inner = {f"{entry.name} {name}": each for name, each in getattr(command, "commands", {}).items()}
            yield from (inner or {entry.name: command}).items()


def _flag(parameter):
    """Return how an argument or a flag is written, and what it means."""
    is_argument = parameter.param_type_name == "argument"
    names = "" if is_argument else ", ".join((*parameter.opts, *parameter.secondary_opts))
    default, takes = parameter.default, parameter.metavar if is_argument or not parameter.is_flag else ""
    if isinstance(default, Enum):
        default, takes = default.value, "|".join(each.value for each in type(default))
    shown = f" Default: `{default}`." if default and "Default" not in parameter.help else ""
    return _code(f"{names} {takes}".strip()), parameter.help + shown


def _allowed(schema):
    for each in (schema, *schema.get("anyOf", ())):
        if "enum" in each:
            return _codes(each["enum"])
        if "maximum" in each:
            lowest = f"{each['minimum']:,} to" if "minimum" in each else "Up to"
            return f"{lowest} {each['maximum']:,}"
        if most := each.get("maxItems", each.get("maxLength")):
            return f"Up to {most:,} {'entries' if each['type'] == 'array' else 'characters'}"
    return ""


def _allowed_by_template(parameter):
    if "MaxValue" in parameter:
        return f"{parameter['MinValue']:,} to {parameter['MaxValue']:,}"
    return ", ".join(map(str, parameter.get("AllowedValues", ())))


def _default(field):
    return "required" if field.is_required() else _value(field.default)


def _value(value):
    if value in (None, "", (), [], {}) or isinstance(value, BaseModel):
        return ""
    if isinstance(value, bool):
        return _code(json.dumps(value))
    return _code(value) if isinstance(value, str) else f"{value:,g}"


def _description(name, field):
    if not field.description:
        raise ValueError(f"The field {name} needs a description in its model.")
    return field.description


def _summary(documented):
    if not documented.__doc__:
        raise ValueError(f"{documented.__name__} needs a docstring.")
    return inspect.getdoc(documented).partition("\n\n")[0]


def _in_brackets(default):
    return f" ({default})" if default and default != "`false`" else ""


def _code(text):
    return f"`{text}`"


def _codes(names):
    return ", ".join(map(_code, names))


def _cell(text):
    """Return the text on one line, with the characters escaped that Markdown would act on."""
    parts = text.replace("|", r"\|").split("`")
    parts[::2] = [outside_code.replace("<", "&lt;") for outside_code in parts[::2]]
    return "<br>".join(" ".join(paragraph.split()) for paragraph in "`".join(parts).split("\n\n"))


def _table(headings, rows):
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


if __name__ == "__main__":
    for page in FOLDER.glob("*.md"):
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
