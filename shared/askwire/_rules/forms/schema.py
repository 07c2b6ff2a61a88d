"""Converting between forms and JSON Schemas, in the flat subset that MCP elicitation uses."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from pydantic import BaseModel, PydanticUserError
from pydantic_core import to_jsonable_python

from askwire._rules import limits
from askwire._rules.chats import labels
from askwire._rules.forms.form import (
    EXAMPLES,
    MAX_FIELDS,
    MAX_NUMBER,
    MAX_OPTIONS,
    FieldKind,
    Form,
    FormField,
    Option,
    Values,
    WrongValue,
)
from askwire._rules.model import did_you_mean, too_long, too_many

Schema = Mapping[str, Any]

# The longest label of an input on Discord.
_MAX_TITLE_CHARS = 45
_MAX_NAME_CHARS = 100
_MAX_DESCRIPTION_CHARS = 300
_ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "$comment", "$schema", "$id"}
_FORM_KEYWORDS = {"type", "properties", "required", "additionalProperties", "$defs", "definitions"}
_OPTION_KEYWORDS = {"enum", "enumNames", "const", "oneOf", "anyOf"}
_NUMBER_BOUNDS = {
    "minimum": "at_least",
    "maximum": "at_most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
# For each type, the keywords that bound it and the attributes of `FormField` that hold them.
_BOUNDS: dict[str, dict[str, str]] = {
    "string": {"minLength": "at_least", "maxLength": "at_most"},
    "array": {"minItems": "at_least", "maxItems": "at_most"},
    "number": _NUMBER_BOUNDS,
    "integer": _NUMBER_BOUNDS,
}
_KINDS: dict[str, FieldKind] = {
    "string": "text",
    "number": "number",
    "integer": "integer",
    "boolean": "boolean",
    "array": "choices",
}
_YES_OR_NO = (Option(value=True, label="Yes"), Option(value=False, label="No"))
_SUPPORTED = "A field is text, a number, a boolean, a date, or one or several of a list."


def form_of(source: object) -> Form:
    """Read a pydantic model, an instance of one, or a JSON Schema. A ValueError names the field at fault."""
    schema = _schema_of(source)
    properties, required = schema.get("properties"), schema.get("required", ())
    if schema.get("type", "object") != "object":
        raise ValueError('its "type" must be exactly "object".')
    if not isinstance(properties, Mapping) or not properties:
        raise ValueError('needs at least one field in "properties".')
    if len(properties) > MAX_FIELDS:
        raise ValueError(f"has {len(properties)} fields, and the limit is {MAX_FIELDS}.")
    _refuse_unknown(schema, _FORM_KEYWORDS)
    if not isinstance(required, list | tuple) or not all(
        isinstance(name, str) and name in properties for name in required
    ):
        raise ValueError('"required" must be a list of names from "properties".')
    fields = []
    for name, definition in properties.items():
        try:
            fields.append(_field(name, definition, schema, required=name in required))
        except ValueError as error:
            raise ValueError(f"field {str(name)[:_MAX_NAME_CHARS]!a}: {error}") from None
    if alike := labels.find_lookalikes([field.title for field in fields]):
        first, second = (fields[index].name for index in alike)
        raise ValueError(
            f"the fields {first!r} and {second!r} have titles that look alike. Make them differ."
        )
    return Form(fields=tuple(fields))


def to_schema(form: Form, values: Values | None = None) -> dict[str, Any]:
    """Return the schema from which `form_of` makes the same form. `values` replace its defaults."""
    return {
        "type": "object",
        "properties": {
            field.name: _definition(field if values is None else field.but(default=values.get(field.name)))
            for field in form.fields
        },
        "required": [field.name for field in form.fields if field.required],
    }


def _schema_of(source: object) -> Schema:
    if isinstance(source, Mapping):
        return source
    model = type(source) if isinstance(source, BaseModel) else source
    if not isinstance(model, type) or not issubclass(model, BaseModel):
        raise ValueError("must be a pydantic model, an instance of one, or a JSON Schema.")
    try:
        schema = model.model_json_schema()
    except PydanticUserError:
        raise ValueError(f"the model has a field with no JSON Schema. {_SUPPORTED}") from None
    # An instance's values, and what a default factory makes, are not in the schema.
    instance = source if isinstance(source, BaseModel) else model.model_construct()
    for name, info in model.model_fields.items():
        key = info.validation_alias if isinstance(info.validation_alias, str) else name
        if name in instance.__dict__ and key in schema.get("properties", ()):
            value = getattr(instance, name)
            # A set's order differs between processes, and a retry must make the same request.
            value = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            schema["properties"][key]["default"] = to_jsonable_python(value, fallback=repr)
    return schema


def _field(name: object, definition: object, root: Schema, *, required: bool) -> FormField:
    name = _label(name, "its name", _MAX_NAME_CHARS)
    schema, nullable = _without_null(_resolved(definition, root), root)
    schema = _decimal_as_number(schema)
    type_ = schema.get("type")
    if type_ != "array" and not _OPTION_KEYWORDS.isdisjoint(schema):
        _refuse_unknown(schema, {"type", *_OPTION_KEYWORDS})
        field = FormField(name=name, title=name, kind="choice", options=_options(schema))
    elif isinstance(type_, str) and type_ in _KINDS:
        field = _typed_field(name, type_, schema, root)
    else:
        raise ValueError(f"has a type that a form cannot show. {_SUPPORTED}")
    description, default = schema.get("description"), schema.get("default")
    if description is not None and not isinstance(description, str):
        raise ValueError("its description must be text.")
    description = " ".join((description or "")[: 2 * _MAX_DESCRIPTION_CHARS].split())
    from_name = limits.clipped(name.replace("_", " ").strip().title() or name, _MAX_TITLE_CHARS)
    title = schema.get("title") or from_name
    field = field.but(
        title=" ".join(_label(title, "its title", _MAX_TITLE_CHARS).split()),
        description=limits.clipped(description.encode(errors="replace").decode(), _MAX_DESCRIPTION_CHARS)
        or None,
        nullable=nullable,
        required=not nullable and _cannot_be_empty(field, default, required=required),
    )
    try:
        return field if default is None else field.but(default=field.checked(default))
    except WrongValue as error:
        raise ValueError(f"its value or default is not valid. {error}") from None


def _typed_field(name: str, type_: str, schema: Schema, root: Schema) -> FormField:
    keywords = _BOUNDS.get(type_, {})
    others = {"string": ("format",), "array": ("items", "uniqueItems")}.get(type_, ())
    _refuse_unknown(schema, {"type", *keywords, *others})
    field = FormField(name=name, title=name, kind=_KINDS[type_])
    for keyword in keywords.keys() & schema.keys():
        bound, is_count = schema[keyword], keywords is not _NUMBER_BOUNDS
        if type(bound) not in (int, float) or not abs(bound) <= MAX_NUMBER:
            raise ValueError(f'"{keyword}" must be a number, without quotes and of at most 15 digits.')
        if is_count and (bound != int(bound) or bound < keyword.startswith("max")):
            raise ValueError(f'"{keyword}" must be a positive whole number.')
        field = field.but(**{keywords[keyword]: int(bound) if is_count else bound})
    if "format" in schema:
        if not isinstance(schema["format"], str) or schema["format"] not in EXAMPLES:
            raise ValueError(f'"format" must be one of {", ".join(EXAMPLES)}.')
        field = field.but(kind=schema["format"])
    if type_ == "array":
        items = _resolved(schema.get("items", {}), root)
        _refuse_unknown(items, {"type", *_OPTION_KEYWORDS})
        field = field.but(options=_options(items))
    if not _has_room(field):
        raise ValueError("no value fits between its bounds.")
    return field.but(options=_YES_OR_NO) if type_ == "boolean" else field


def _has_room(field: FormField) -> bool:
    most = None if field.is_number else len(field.options) or field.max_chars
    lows = [(field.at_least, False), (field.above, True)]
    highs = [(field.at_most, False), (field.below, True), (most, False)]
    return all(
        low is None or high is None or low < high or (low == high and not (open_low or open_high))
        for low, open_low in lows
        for high, open_high in highs
    )


def _cannot_be_empty(field: FormField, default: Any, *, required: bool) -> bool:
    """A field with a default must keep a value, since leaving it out would mean that default again."""
    if field.kind == "choices":
        return bool(field.at_least) and (required or default is not None)
    if field.kind == "text" and isinstance(default, str):
        return bool(default.strip()) and (required or bool(field.at_least))
    return required or default is not None


def _resolved(definition: object, root: Schema) -> Schema:
    """Replace a `$ref`, which pydantic writes for an enum, with what it names."""
    if not isinstance(definition, Mapping):
        raise ValueError('must be a schema, such as {"type": "string"}.')
    if "$ref" not in definition:
        return definition
    place, _, name = str(definition["$ref"]).removeprefix("#/").partition("/")
    named = root[place].get(name) if isinstance(root.get(place), Mapping) else None
    if not isinstance(named, Mapping):
        raise ValueError('its "$ref" names nothing in this schema.')
    # The title and the description there are the enum's, not the field's.
    shared = {keyword: value for keyword, value in named.items() if keyword not in ("title", "description")}
    return {**shared, **{keyword: value for keyword, value in definition.items() if keyword != "$ref"}}


def _without_null(schema: Schema, root: Schema) -> tuple[Schema, bool]:
    """Return the schema without its null alternative, and whether it had one."""
    types, members = schema.get("type"), schema.get("anyOf")
    if isinstance(types, list) and len(types) == 2 and "null" in types:
        return {**schema, "type": types[types[0] == "null"]}, True
    if not isinstance(members, list) or {"type": "null"} not in members:
        return schema, False
    rest = [member for member in members if member != {"type": "null"}]
    outer = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    return {**(_resolved(rest[0], root) if len(rest) == 1 else {"anyOf": rest}), **outer}, True


def _decimal_as_number(schema: Schema) -> Schema:
    """Read pydantic's schema of a Decimal, which is a number or its digits as text, as a number."""
    match schema.get("anyOf"):
        case [{"type": "number"} as number, {"type": "string", "pattern": _}]:
            merged = {**number, **{keyword: value for keyword, value in schema.items() if keyword != "anyOf"}}
        case _:
            return schema
    if isinstance(digits := merged.get("default"), str):
        try:
            merged["default"] = float(digits)
            exact = Decimal(repr(merged["default"])) == Decimal(digits)
        except (ValueError, InvalidOperation):
            exact = False
        if not exact:
            raise ValueError("its value or default must be a number of at most 15 digits.")
    return merged


def _options(schema: Schema) -> tuple[Option, ...]:
    members = schema.get("oneOf", schema.get("anyOf"))
    values = [schema["const"]] if "const" in schema else schema.get("enum", members)
    if not isinstance(values, list | tuple) or not values:
        raise ValueError(f'needs a list of options in "enum". {_SUPPORTED}')
    if len(values) > MAX_OPTIONS:
        raise ValueError(f"options: {too_many(len(values), MAX_OPTIONS)}")
    titles = schema.get("enumNames", [None] * len(values))
    if values is members:
        if not all(isinstance(member, Mapping) and "const" in member for member in members):
            raise ValueError(f"has several types. {_SUPPORTED}")
        values, titles = [each["const"] for each in members], [each.get("title") for each in members]
    if not isinstance(titles, list | tuple) or len(titles) != len(values):
        raise ValueError('"enumNames" must have one name for each option.')
    options = []
    for value, title in zip(values, titles, strict=True):
        if not isinstance(value, int) or abs(value) > MAX_NUMBER:
            _label(value, "an option", _MAX_NAME_CHARS)
        label = _label(str(value) if title is None else title, "an option", limits.MAX_LABEL_CHARS)
        options.append(Option(value=value, label=" ".join(label.split())))
    distinct = min(len(set(values)), len({option.key for option in options}))
    if distinct < len(values) or labels.find_lookalikes([option.label for option in options]):
        raise ValueError("two of its options look alike, so a person could pick the wrong one.")
    return tuple(options)


def _label(text: object, what: str, max_chars: int) -> str:
    if not isinstance(text, str) or not text.strip() or text.encode(errors="ignore").decode() != text:
        raise ValueError(f"{what} must be text, and not empty.")
    if len(text) > max_chars:
        raise ValueError(f"{what} {too_long(len(text), max_chars)}")
    try:
        return labels.check_visible(text)
    except ValueError as error:
        raise ValueError(f"{what} {error}") from None


def _refuse_unknown(schema: Schema, known: set[str]) -> None:
    """Refuse a keyword that would not be enforced."""
    for keyword in schema:
        if keyword not in known and keyword not in _ANNOTATIONS:
            shown = str(keyword)[:40]
            raise ValueError(
                f"a form cannot enforce {shown!a} here. Remove it.{did_you_mean(shown, known | _ANNOTATIONS)}"
            )


def _definition(field: FormField) -> dict[str, Any]:
    options = [{"const": option.value, "title": option.label} for option in field.options]
    type_ = next((name for name, kind in _KINDS.items() if kind == field.kind), "string")
    schema: dict[str, Any] = {"oneOf": options} if field.kind == "choice" else {"type": type_}
    schema |= {keyword: getattr(field, name) for keyword, name in _BOUNDS.get(type_, {}).items()}
    schema["format"] = field.kind if field.kind in EXAMPLES else None
    schema["items"] = {"anyOf": options} if field.kind == "choices" else None
    schema = {keyword: value for keyword, value in schema.items() if value is not None}
    notes = {"title": field.title, "description": field.description, "default": field.default}
    return {
        **({"anyOf": [schema, {"type": "null"}]} if field.nullable else schema),
        **{keyword: value for keyword, value in notes.items() if value is not None},
    }
