"""The memory that `askwire export` needs for 1,000 rows and for 100,000, from a table that makes them up."""

import json
import os
import time
import tracemalloc
from pathlib import Path

import boto3
from botocore.awsrequest import AWSResponse

from askwire._operator import export
from askwire._store.approvals import Approvals
from askwire._store.table import Table
from tests.benchmarks.figures import Figure

FEW, MANY = 1_000, 100_000


def memory():
    _peak_mb(1)
    few_mb, many_mb = _peak_mb(FEW), _peak_mb(MANY)
    yield Figure(
        f"Memory to export {MANY:,} approvals",
        f"{many_mb:.2f} MB",
        f"{FEW:,} approvals: {few_mb:.2f} MB",
        "at most 1.5 times",
        many_mb <= 1.5 * few_mb,
    )


def _peak_mb(count):
    approvals = Approvals(Table(_dynamodb_with(count), "state", time.time))
    with Path(os.devnull).open("w") as nowhere:
        tracemalloc.start()
        export.write_csv(export.rows(approvals, since=None, gate=None), nowhere)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / 2**20


def _dynamodb_with(count):
    """Return a real client, with its real paginator, whose queries are answered before they are sent."""

    def answer(params, **_):
        query = json.loads(params["body"])
        first = int(query.get("ExclusiveStartKey", {}).get("sk", {}).get("S", 0))
        last = min(first + query["Limit"], count)
        records = (
            {"id": f"{n:032x}", "gate": "prod", "question": "Deploy? " * 100} for n in range(first, last)
        )
        page = {"Items": [{"record": {"S": json.dumps(record)}} for record in records]}
        more = {"LastEvaluatedKey": {"sk": {"S": str(last)}}} if last < count else {}
        return AWSResponse("", 200, {}, None), page | more

    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    dynamodb = session.client("dynamodb", endpoint_url="http://127.0.0.1:9")
    dynamodb.meta.events.register("before-call.dynamodb.Query", answer)
    return dynamodb
