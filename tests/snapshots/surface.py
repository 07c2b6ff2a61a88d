"""The public surface, one fact to a line. Refresh its snapshot: python -m tests.snapshots.surface"""

import inspect
import json
import pkgutil
import re
import types
import typing
from importlib import import_module
from pathlib import Path

import typer
from pydantic import BaseModel
from samtranslator.yaml_helper import yaml_parse

import askwire.integrations
from askwire import _app
from askwire._cli import COMMANDS
from askwire._cli.app import _build
from askwire._mcp.server import _TOOLS
from askwire._rules.chats.targets import CHAT_PLATFORMS
from askwire._rules.config.config import Config
from askwire._service.entry.api import OPERATIONS
from askwire.sandbox._chats.traffic import Call
from askwire.sandbox._chats.webhooks import Webhook

SNAPSHOT = Path(__file__).with_name("public_surface.txt")
SCHEMAS = _app.TEMPLATE.parent / "schemas"
# The stand-ins use these classes' other members among themselves.
ONLY = {
    "askwire.sandbox.Chat": {"messages", "next_message", "say"},
    "askwire.sandbox.Message": {
        "buttons",
        "edited",
        "files",
        "links",
        "mentions",
        "press",
        "private_to",
        "reply",
        "submit",
        "text",
    },
    "askwire.sandbox.<webhook>": {"payload", "problem", "redeliver", "response", "send"},
    "askwire.sandbox.<call>": {"method", "params", "response"},
}
LIMITS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "format",
)


def current():
    parts = (python, commands, tools, operations, config, template)
    return [line for part in parts for line in sorted(set(part()))]


def pinned():
    return SNAPSHOT.read_text().splitlines()


def compare(before, after):
    """What would break someone who relies on `before`, and what only adds to it."""
    known = {_subject(line) for line in before}
    new = [line for line in after if line not in before]
    demands = [
        line
        for line in new
        if line.endswith(", required") and re.sub(r"[ .(][^ .(]+$", "", _subject(line)) in known
    ]
    breaking = [f"removed or changed: {line}" for line in before if line not in after]
    breaking += [f"newly required:     {line}" for line in demands if _subject(line) not in known]
    return breaking, [f"added: {line}" for line in new if line not in demands]


def python():
    integrations = (each.name for each in pkgutil.iter_modules(askwire.integrations.__path__))
    modules = ["askwire", "askwire.sandbox", "askwire.sandbox.fixtures"]
    modules += [f"askwire.integrations.{name}" for name in integrations if not name.startswith("_")]
    for module in map(import_module, modules):
        for name in module.__all__:
            yield from _python(f"{module.__name__}.{name}", getattr(module, name))
    yield from _class("askwire.sandbox.<webhook>", Webhook)
    yield from _class("askwire.sandbox.<call>", Call)


def commands():
    yield from _command("askwire", typer.main.get_command(_build([], typed="")))
    for each in COMMANDS:
        root = typer.main.get_command(_build([each], typed=each.name))
        yield from _command(f"askwire {each.name}", root.commands[each.name])


def tools():
    for name, tool in _TOOLS.items():
        yield f"tool {name}"
        yield from _fields(f"tool {name} ", tool.listing.input_schema)
        yield from _fields(f"tool {name} -> ", tool.listing.output_schema, given=False)


def operations():
    # Operations that take the same fields list them once.
    first = {}
    for op, (model, _) in OPERATIONS.items():
        if first.setdefault(model, op) == op:
            yield f"op {op}"
            yield from _fields(f"op {op} ", model.model_json_schema())
        else:
            yield f"op {op}: the fields of {first[model]}"
    responses = json.loads((SCHEMAS / "response.json").read_text())
    for op in OPERATIONS:
        schema = responses["$defs"][op]
        if (same := first.setdefault(json.dumps(schema), op)) == op:
            yield from _fields(f"op {op} -> ", schema, responses, given=False)
        else:
            yield f"op {op} -> : the fields of {same}"
    yield from _fields("event ", json.loads((SCHEMAS / "outcome-event.json").read_text()), given=False)
    yield from (f"route /{platform}" for platform in CHAT_PLATFORMS)


def config():
    yield "config"
    yield from _fields("config ", Config.model_json_schema())


def template():
    found = yaml_parse(_app.TEMPLATE.read_text())
    yield "parameter"
    for name, each in found["Parameters"].items():
        limits = "".join(f", {key} {each[key]}" for key in ("MinValue", "MaxValue") if key in each)
        yield f"parameter {name}: {each['Type']}{limits}" + (
            f" = {each['Default']!r}" if "Default" in each else ", required"
        )
    yield from (f"output {name}" for name in found["Outputs"])


def _subject(line):
    return line.partition(": ")[0].removesuffix(")")


def _python(name, value):
    if name.startswith("askwire.sandbox.fixtures"):
        yield f"{name}: fixture"
    elif inspect.isclass(value):
        yield from _class(name, value)
    elif typing.get_origin(value):
        yield f"{name}: {_type(value)}"
    else:
        yield from _function(name, value)


def _class(name, cls):
    yield f"{name}: class"
    for base in cls.__mro__[1:]:
        if base.__name__ in askwire.__all__ or issubclass(base, Exception):
            yield f"{name}: is a {base.__name__}"
    own = [base for base in cls.__mro__ if base.__module__.startswith("askwire")]
    members = {member: value for base in reversed(own) for member, value in vars(base).items()}
    lines = {member: _member(f"{name}.{member}", value) for member, value in members.items()}
    if issubclass(cls, BaseModel):
        cls.model_rebuild()
        lines = {member: each for member, each in lines.items() if re.fullmatch(r"to_.*|parse", member)}
        for field, info in cls.model_fields.items():
            lines[field] = [f"{name}.{field}: {_type(info.annotation)}"]
    else:
        attributes = re.findall(r"self\.(\w+)(?:: [^=]+)? = ", "".join(map(inspect.getsource, own)))
        for attribute in (*attributes, *inspect.get_annotations(cls)):
            lines[attribute] = [f"{name}.{attribute}: attribute"]
    if cls.__name__ in ("Client", "AsyncClient", "Sandbox"):
        yield from (line for line in _function(name, cls.__init__) if line.startswith(f"{name}("))
    for member in ONLY.get(name) or (member for member in lines if not member.startswith("_")):
        yield from lines[member]


def _member(name, value):
    if isinstance(value, property):
        yield f"{name}: {_type(inspect.signature(value.fget).return_annotation)}"
    elif inspect.isfunction(value):
        yield from _function(name, value)
    else:
        yield f"{name}: attribute"


def _function(name, function):
    signature = inspect.signature(function)
    kind = "async function" if inspect.iscoroutinefunction(function) else "function"
    yield f"{name}: {kind} -> {_type(signature.return_annotation)}"
    for place, each in enumerate((each for each in signature.parameters.values() if each.name != "self"), 1):
        if typing.get_origin(each.annotation) is typing.Unpack:
            (options,) = typing.get_args(each.annotation)
            group = f"askwire.<{options.__name__}>"
            yield f"{name}(**): {group}"
            for option, hint in typing.get_type_hints(options).items():
                yield f"{group}({option}): keyword, {_type(hint)}"
        elif each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            yield f"{name}({each.name}): {each.kind.description}"
        else:
            where = "keyword" if each.kind is each.KEYWORD_ONLY else f"argument {place}"
            default = ", required" if each.default is each.empty else f" = {each.default!r}"
            yield f"{name}({each.name}): {where}, {_type(each.annotation)}{default}"


def _type(hint):
    """Without modules, which are private, and the same on every version of Python."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _type(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(_type, arguments))
    if origin is typing.Literal:
        return " | ".join(map(repr, arguments))
    if origin or isinstance(hint, list):
        return f"{_type(origin) if origin else ''}[{', '.join(map(_type, arguments or hint))}]"
    named = {None: "None", type(None): "None", ...: "..."}
    return named.get(hint) or getattr(hint, "__name__", None) or getattr(hint, "__forward_arg__", hint)


def _command(name, command):
    yield f"command {name}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for place, each in enumerate(arguments, 1):
        yield f"command {name} <{place}>: {each.name}{', required' if each.required else ''}"
    for each in (each for each in command.params if each not in arguments and not each.hidden):
        takes = "flag" if each.is_flag else "value, repeatable" if each.multiple else "value"
        for flag in (*each.opts, *each.secondary_opts):
            yield f"command {name} {flag}: {takes}{', required' if each.required else ''}"
    for sub, each in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {sub}", each)


def _fields(prefix, schema, root=None, *, given=True):
    """The fields of a JSON Schema, at any depth. `given` is true of what a user writes."""
    root = root or schema
    for form in _forms(schema, root):
        inner = dict(form.get("properties", {}))
        for key in ("items", "additionalProperties"):
            if isinstance(form.get(key), dict) and any("properties" in f for f in _forms(form[key], root)):
                inner["*"] = form[key]
        for name, each in inner.items():
            line = f"{prefix}{name}: {_json_type(each, root)}"
            if given and each.get("default") is not None:
                line += f" = {json.dumps(each['default'])}"
            yield line + (", required" if given and name in form.get("required", ()) else "")
            for value in (value for f in _forms(each, root) for value in f.get("enum", ())):
                yield f"{prefix}{name}: may be {json.dumps(value)}"
            yield from _fields(f"{prefix}{name}.", each, root, given=given)


def _forms(schema, root):
    if "$ref" in schema:
        return _forms(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    choices = schema.get("anyOf") or schema.get("oneOf")
    return [form for each in choices for form in _forms(each, root)] if choices else [schema]


def _json_type(schema, root):
    def one(form):
        kind = json.dumps(form["const"]) if "const" in form else form.get("type", "any")
        if isinstance(kind, list):
            kind = " | ".join(kind)
        if isinstance(form.get("items"), dict):
            kind += f" of {_json_type(form['items'], root)}"
        limits = ", ".join(f"{key} {form[key]}" for key in LIMITS if key in form)
        return f"{kind} ({limits})" if limits else kind

    return " | ".join(dict.fromkeys(map(one, _forms(schema, root))))


if __name__ == "__main__":
    lines = current()
    breaking, added = compare(pinned() if SNAPSHOT.exists() else lines, lines)
    SNAPSHOT.write_text("\n".join((*lines, "")))
    print(*added, *breaking, f"{len(added)} added, {len(breaking)} breaking.", sep="\n")
