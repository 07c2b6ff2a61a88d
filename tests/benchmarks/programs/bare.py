"""The baseline: a bare boto3 handler that makes the AWS calls that it is given, and logs one line."""

import json

import boto3
from botocore.exceptions import ClientError

SPENT = ("TaskTimedOut", "TaskDoesNotExist", "InvalidToken")
clients = {}


def handler(calls, context):
    for service, method, params in calls:
        if service not in clients:
            clients[service] = boto3.client(service)
        try:
            getattr(clients[service], method)(**params)
        except ClientError as error:
            # The recovery function can spend the token first. askwire allows for that too.
            if method != "send_task_success" or error.response["Error"]["Code"] not in SPENT:
                raise
    print(json.dumps({"level": "INFO", "message": "done", "request_id": context.aws_request_id}))
