"""Schemas, and values as people type them."""

import enum
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field

from askwire import Reply, RequestError
from askwire._rules.asks.requests import Start
from askwire._rules.forms.form import WrongValue
from askwire._rules.forms.reading import read
from askwire._rules.forms.schema import form_of, to_schema
from askwire._rules.forms.showing import as_typed
from tests.forms.refunds import PROPOSED, Refund

NUMBER, INTEGER, TEXT = {"type": "number"}, {"type": "integer"}, {"type": "string"}
DATE, TIME = TEXT | {"format": "date"}, TEXT | {"format": "date-time"}
SEVERAL = {"type": "array", "items": {"enum": ["red", "green", "black, or white"]}}
NUMBERED = {"enum": [7, 6, 5, 4, 3, 2, 1]}


def field(schema):
    return form_of({"properties": {"x": schema}, "required": ["x"]}).fields[0]


def request(form, **options):
    return Start.parse({"op": "ask", "target": "slack", "text": "Refund?", "form": form, **options})


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        *((NUMBER, typed, 80.5) for typed in (" 80.5 ", "80,50", "+80.50", "\uff18\uff10\uff0e\uff15")),
        *((NUMBER, typed, 1200.5) for typed in ("1,200.50", "1.200,50", "1\u202f200,5", "1'200.50")),
        *((INTEGER, typed, 1_200_000) for typed in ("1,200,000", "1.200.000", "12,00,000", "1200000.00")),
        (NUMBER, "0,125", 0.125),
        (NUMBER, "1.2340", 1.234),
        (NUMBER, "\u2212.5", -0.5),
        *((DATE, typed, "2026-12-01") for typed in ("1 Dec 2026", "December 1st, 2026", "2026/12/1")),
        *((DATE, typed, "2026-12-25") for typed in ("25.12.2026", "12/25/2026", "25th of Dec 2026")),
        (DATE, "04/04/2026", "2026-04-04"),
        (TIME, "2026-12-01 14:30 utc", "2026-12-01T14:30:00+00:00"),
        ({"type": "boolean"}, "YES", True),
        ({"type": "boolean"}, "false", False),
        ({"oneOf": [{"const": "eu", "title": "Europe"}]}, "europe", "eu"),
        (NUMBERED, "1. 7", 7),
        (NUMBERED, "4", 4),
        (SEVERAL, "1 2", ["red", "green"]),
        (SEVERAL, "Green; 1", ["green", "red"]),
        (SEVERAL, "black, or white", ["black, or white"]),
        (TEXT, " two\r\nlines ", "two\nlines"),
    ],
)
def test_a_value_is_read_as_people_type_it(schema, typed, value):
    assert read(field(schema), typed) == value


@pytest.mark.parametrize(
    ("schema", "typed", "says"),
    [
        (NUMBER, "1,200", "Write 1200, or 1.2 for the decimal"),
        (NUMBER, "-1.234", "Write -1234, or -1.2340 for the decimal"),
        (INTEGER, "1.000", r"two ways\. Write 1000\.$"),
        *(
            (NUMBER, typed, "only a number")
            for typed in ("nan", "1e3", "8 0", "1,2,3", "80 or 90", "2²", "-")
        ),
        (NUMBER, "0.12345678901234567891", "too many digits"),
        (NUMBER, "9" * 400, "no larger than"),
        (INTEGER, "2,5", "whole number"),
        (NUMBER | {"exclusiveMinimum": 0}, "0", "more than 0"),
        (DATE, "03/04/2026", "Write 4 Mar 2026 or 3 Apr 2026"),
        *((DATE, typed, "real date") for typed in ("1 Dec", "1/12/26", "30 Feb 2026", "tomorrow")),
        (TIME, "2026-12-01 14:30", "its zone"),
        (NUMBERED, "1", "two of the options"),
        (SEVERAL | {"maxItems": 1}, "1, 2", "Pick at most 1"),
        (TEXT, " ", "required"),
        (TEXT, "x" * 1001, "1001 characters, and the limit is 1000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_or_ambiguous_value_is_asked_again(schema, typed, says):
    with pytest.raises(WrongValue, match=says):
        read(field(schema), typed)


@pytest.mark.parametrize("value", [1.234, 0.001, 120.0, 1e15, 1e-9, -999.999, 0.1 + 0.2])
def test_a_number_reads_back_as_it_is_shown(value):
    assert read(field(NUMBER), as_typed(field(NUMBER), value)) == value


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        ({"type": "object", "properties": {}}, "type that a form cannot show"),
        ({"type": "array", "items": TEXT}, "needs a list of options"),
        ({"anyOf": [TEXT, NUMBER]}, "several types"),
        (TEXT | {"pattern": "a+"}, "cannot enforce 'pattern'"),
        (NUMBER | {"maximun": 5}, "Did you mean 'maximum'"),
        (NUMBER | {"minimum": 5, "exclusiveMaximum": 5}, "no value fits"),
        (NUMBER | {"maximum": "5"}, "must be a number"),
        (NUMBER | {"maximum": 5, "default": 6}, "at most 5"),
        ({"enum": list(range(26))}, "26 were given, and the limit is 25"),
        ({"enum": ["prod", "pr\u043ed"]}, "look alike"),
        (TEXT | {"title": "To\u202e"}, "invisible"),
        ({"$ref": "#/$defs/Missing"}, "names nothing"),
        ("string", "must be a schema"),
    ],
)
def test_a_schema_outside_the_subset_is_refused_by_its_field(schema, says):
    with pytest.raises(RequestError, match=f"^form: field 'amount': .*{says}"):
        request({"properties": {"amount": schema}})


@pytest.mark.parametrize(
    ("form", "options", "says"),
    [
        ({"properties": {f"f{number}": TEXT for number in range(11)}}, {}, "11 fields, and the limit is 10"),
        ("Refund", {}, "must be a pydantic model"),
        (Refund, {"approval": True}, "'amount' has no value to approve"),
        (Refund, {"choices": ["a"]}, "cannot be used with choices"),
    ],
)
def test_a_form_that_cannot_be_asked_is_refused(form, options, says):
    with pytest.raises(RequestError, match=says):
        request(form, **options)


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Everything(BaseModel):
    model_config = ConfigDict(strict=True)

    price: Decimal
    colour: Colour | None
    colours: set[Colour] = Field(default_factory=set)
    size: Literal[1, 2] = Field(alias="shoeSize")
    at: datetime
    on: date | None = None
    note: str = ""


def test_an_instance_survives_the_way_to_the_stack_and_back():
    at = datetime(2026, 12, 1, tzinfo=UTC)
    given = Everything(price=Decimal("19.99"), colour=None, colours=set(Colour), shoeSize=2, at=at)
    form = form_of(request(given, approval=True).to_wire()["form"])

    assert form_of(to_schema(form)) == form == form_of(given)
    assert Reply.model_construct(data=form.defaults).parse(Everything) == given


def test_the_values_are_part_of_what_makes_two_requests_the_same():
    forms = (None, Refund, PROPOSED, PROPOSED.model_copy(update={"amount": 121}))

    assert len({request(form).fingerprint() for form in forms}) == len(forms)
    assert request(Refund).fingerprint() == request(Refund.model_json_schema()).fingerprint()
