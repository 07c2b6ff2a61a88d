"""Sessions and environment variables that reach the emulator, whatever AWS setup the user has."""

import os
import threading
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore.config import Config
from botocore.configprovider import BOTOCORE_DEFAUT_SESSION_VARIABLES

REGION = "us-east-1"
# ministack treats this key as the account's root.
ROOT_KEY = "test"
PROFILE = "askwire-sandbox"


def local_session(url: str, key_id: str = ROOT_KEY, secret: str = ROOT_KEY) -> boto3.Session:
    """Return a session that reads no variable, profile or file, and whose clients all call `url`."""
    fixed = {"config_file": os.devnull, "credentials_file": os.devnull}
    core = botocore.session.Session(
        {
            name: (None, None, fixed.get(name, default), convert)
            for name, (_, _, default, convert) in BOTOCORE_DEFAUT_SESSION_VARIABLES.items()
        }
    )
    create_client, lock = core.create_client, threading.Lock()
    direct = Config(proxies={}, use_fips_endpoint=False, use_dualstack_endpoint=False)

    def create_local_client(service_name: str, **options: Any) -> Any:
        config = (options.get("config") or Config()).merge(direct)
        if service_name == "s3":
            config = config.merge(Config(s3={"addressing_style": "path"}))
        # Tests share one session between threads, which botocore does not expect.
        with lock:
            return create_client(service_name, **{**options, "endpoint_url": url, "config": config})

    core.create_client = create_local_client
    return boto3.Session(key_id, secret, region_name=REGION, botocore_session=core)


def local_environment(url: str, folder: Path) -> dict[str, str]:
    """Return the environment variables that point a process at `url`, overriding the user's AWS settings."""
    # A variable can be replaced but not unset, so the user's profile gives way to the sandbox's.
    # It repeats the keys, since the SDK for JavaScript ignores their variables once a profile is named.
    config_file = folder / "aws-config"
    config_file.write_text(
        f"[profile {PROFILE}]\naws_access_key_id = {ROOT_KEY}\naws_secret_access_key = {ROOT_KEY}\n"
    )
    bypass = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    return {
        **{name: url for name in os.environ if name.startswith("AWS_ENDPOINT_URL_")},
        "AWS_ENDPOINT_URL": url,
        "ASKWIRE_WEBHOOK_ENDPOINT_URL": url,
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
        "AWS_USE_FIPS_ENDPOINT": "false",
        "AWS_USE_DUALSTACK_ENDPOINT": "false",
        "AWS_ACCESS_KEY_ID": ROOT_KEY,
        "AWS_SECRET_ACCESS_KEY": ROOT_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_SECURITY_TOKEN": "",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_PROFILE": PROFILE,
        "AWS_DEFAULT_PROFILE": PROFILE,
        "AWS_CONFIG_FILE": str(config_file),
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": bypass,
        "no_proxy": bypass,
    }
