"""ministack's DynamoDB, called in this process.

The simulator sends the same few expressions and numbers many thousands of times, so ministack's
parses of them are cached. Every request is still validated. A sandbox has its own process, and is
not affected.
"""

import json
import pickle
from functools import lru_cache

from ministack.services import dynamodb

reset = dynamodb.reset
stream_records_since = dynamodb.stream_records_since

for name in ("_tokenize", "_condition_syntax_error", "_number_error", "_ddb_canonicalize_number"):
    setattr(dynamodb, name, lru_cache(4096)(getattr(dynamodb, name)))
# A response must be a copy of the stored item, and pickle makes one faster than JSON does.
dynamodb.json_response = lambda data: (200, {}, pickle.dumps(data))


def call(operation, request):
    """Return whether the operation succeeded, and its response or error."""
    status, _, body = getattr(dynamodb, f"_{operation}")(request)
    return (True, pickle.loads(body)) if status == 200 else (False, json.loads(body))
