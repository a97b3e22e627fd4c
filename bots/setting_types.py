"""Pydantic types for settings. Their error messages never quote the value, which may be a secret."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr


def require_pattern(pattern: str, message: str) -> AfterValidator:
    def validate_value(value: str | SecretStr) -> str | SecretStr:
        if not re.fullmatch(pattern, value if isinstance(value, str) else value.get_secret_value()):
            raise ValueError(message)
        return value

    return AfterValidator(validate_value)


def _validate_port(url: str) -> str:
    if urlsplit(url).port == 0:  # `port` itself raises a ValueError above 65535
        raise ValueError("its port is 0")
    return url


def _split_list(value: object) -> object:
    return re.findall(r"[^\s,;，]+", value) if isinstance(value, str) else value


COMMA_SEPARATED = BeforeValidator(_split_list)
Url = Annotated[str, require_pattern(r"https?://[\w.\[\]:@-]+(/\S*)?", "write a URL such as https://example.com")]
Token = Annotated[SecretStr, require_pattern(r"[!-~]+", "it contains a space, or a character that no token has")]
PublicUrl = Annotated[
    str,
    require_pattern(
        r"https?://([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~-]+)*/?",
        "write a URL without a query, such as https://example.com/console",
    ),
    AfterValidator(_validate_port),
]
