"""Apply the template properties that ministack's CloudFormation drops, and give URLs that are served here."""

import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ministack.services import dynamodb, lambda_svc
from ministack.services.cloudformation import provisioners

Properties = dict[str, Any]


def install() -> None:
    _after_provisioning("AWS::DynamoDB::Table", _set_time_to_live)
    _after_provisioning("AWS::Lambda::Function", _set_durability)
    _after_provisioning("AWS::Lambda::Function", _set_dead_letter_queue)
    _accept_metric_math()
    _give_loopback_urls()


def _give_loopback_urls() -> None:
    """ministack names a host of AWS's for a Function URL, so a client would send its token off this machine.

    A webhook function keeps that name, since platforms accept only HTTPS. The stand-ins translate it.
    """
    attributes_of = provisioners._lambda_url_attributes

    def with_loopback_url(config: Properties) -> Any:
        attributes = attributes_of(config)
        if not config["FunctionArn"].endswith("-webhook"):
            url_id = urlsplit(config["FunctionUrl"]).netloc.partition(".")[0]
            attributes["FunctionUrl"] = f"{os.environ['AWS_ENDPOINT_URL']}/_aws/lambda-url/{url_id}/"
        return attributes

    provisioners._lambda_url_attributes = with_loopback_url


def _accept_metric_math() -> None:
    """Store an alarm on an expression, which ministack refuses, as one on a metric that never has data."""
    record = provisioners._cw_metric_alarm_record

    def record_any_alarm(name: str, properties: Properties) -> Any:
        stand_in = {"Metrics": None, "Namespace": "MetricMath", "MetricName": name}
        return record(name, properties | stand_in if properties.get("Metrics") else properties)

    provisioners._cw_metric_alarm_record = record_any_alarm


def _set_time_to_live(table: str, properties: Properties) -> None:
    if specification := properties.get("TimeToLiveSpecification"):
        dynamodb._update_ttl({"TableName": table, "TimeToLiveSpecification": specification})


def _set_durability(function: str, properties: Properties) -> None:
    if durability := properties.get("DurableConfig"):
        lambda_svc._functions[function]["config"]["DurableConfig"] = {**durability, "Enabled": True}


def _set_dead_letter_queue(function: str, properties: Properties) -> None:
    if queue := properties.get("DeadLetterConfig"):
        lambda_svc._functions[function]["config"]["DeadLetterConfig"] = queue


def _after_provisioning(resource_type: str, finish: Callable[[str, Properties], None]) -> None:
    handlers = provisioners._RESOURCE_HANDLERS[resource_type]

    def extend(operation: str, properties_at: int) -> None:
        provision = handlers[operation]

        def provision_and_finish(*args: Any, **kwargs: Any) -> Any:
            result = provision(*args, **kwargs)
            finish(result[0], args[properties_at])
            return result

        handlers[operation] = provision_and_finish

    extend("create", properties_at=1)
    extend("update", properties_at=2)
