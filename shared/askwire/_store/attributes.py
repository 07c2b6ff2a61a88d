"""DynamoDB's typed attribute values, to and from plain Python ones.

boto3 has these conversions too, but importing it would add a twentieth to every function's cold start.
"""

from collections.abc import Mapping
from typing import Any


def encode(value: Any) -> dict[str, Any]:
    match value:
        case None:
            return {"NULL": True}
        case bool():
            return {"BOOL": value}
        case int():
            return {"N": str(value)}
        case str():
            return {"S": value}
        case bytes():
            return {"B": value}
        case list() | tuple():
            return {"L": [encode(each) for each in value]}
        case Mapping():
            return {"M": {name: encode(each) for name, each in value.items()}}
        case set() | frozenset() if all(isinstance(each, str) for each in value):
            return {"SS": sorted(value)}
    raise TypeError(f"A {type(value).__name__} cannot be stored.")


def decode(attribute: Mapping[str, Any]) -> Any:
    [(kind, value)] = attribute.items()
    match kind:
        case "NULL":
            return None
        case "N":
            # Every number that askwire stores is an integer.
            return int(value)
        case "L":
            return [decode(each) for each in value]
        case "M":
            return {name: decode(each) for name, each in value.items()}
        case "SS":
            return set(value)
    return value
