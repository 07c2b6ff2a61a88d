"""What goes wrong for an operator, in words that say what to do."""

from askwire._rules.errors import AskwireError

_SIGN_IN = "Sign in again, for example with `aws sso login`, or check AWS_PROFILE."
_AWS = {
    "NoRegionError": (
        "No AWS region is set. Set AWS_DEFAULT_REGION, or a region in your AWS profile. "
        "With no AWS account, run `askwire local`."
    ),
    "NoCredentialsError": "No AWS credentials were found. Set AWS_PROFILE, or try `askwire local`.",
    "ExpiredToken": f"Your AWS credentials have expired. {_SIGN_IN}",
    "ExpiredTokenException": f"Your AWS credentials have expired. {_SIGN_IN}",
    "InvalidClientTokenId": f"AWS does not know these credentials. {_SIGN_IN}",
    "UnrecognizedClientException": f"AWS does not know these credentials. {_SIGN_IN}",
    "ResourceNotFoundException": (
        "There is no such askwire stack in this account and region. "
        "Check --stack or ASKWIRE_STACK, and AWS_DEFAULT_REGION."
    ),
}


class SetupError(AskwireError):
    """Something that the operator has to fix. The message says how."""


def explain(error: Exception) -> str:
    from botocore.exceptions import BotoCoreError, ClientError

    from askwire._channels.errors import ChannelError
    from askwire._store.secrets import SecretsUnavailable
    from askwire._store.table import NewerFormat

    if isinstance(error, ClientError):
        code, message = (error.response["Error"].get(field, "") for field in ("Code", "Message"))
        if code.startswith("AccessDenied"):
            return (
                f"AWS refused {error.operation_name}: {message}\n"
                "docs/reference/template.md lists what an operator needs."
            )
        return _AWS.get(code, f"AWS refused {error.operation_name}: {code}. {message}")
    if isinstance(error, BotoCoreError):
        return _AWS.get(type(error).__name__, f"AWS could not be used. {error}")
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, AskwireError | ChannelError | SecretsUnavailable | NewerFormat | ImportError):
        return str(error)
    return f"askwire failed ({type(error).__name__}: {error}). Set ASKWIRE_DEBUG=1 to see where."
