"""Every setting, read once from keyword arguments, the environment or `.env`."""

from pathlib import Path
from typing import Annotated, Any

import pydantic
from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from askwell.bots.adapter import PlatformSpec
from askwell.bots.setting_types import COMMA_SEPARATED, PublicUrl, Token, require_pattern
from askwell.bots.slack.spec import SlackSettings, SlackSpec
from askwell.bots.telegram.spec import TelegramSettings, TelegramSpec
from askwell.engine.errors import ConfigurationError
from askwell.engine.options import EngineOptions, GenerationMode, KeywordMode, RerankMode

ENV_FILE = Path(".env")
ENV_ENCODING = "utf-8-sig"
ENV_PREFIX = "ASKWELL_"
DEFAULT_HTTP_PORT = 8080
_PLATFORMS = (TelegramSpec, SlackSpec)
USER_ID_PATTERN = "|".join(f"{platform.name}:{platform.user_id_pattern}" for platform in _PLATFORMS)
_CHAT_ID_PATTERN = "|".join(f"{platform.name}:{platform.chat_id_pattern}" for platform in _PLATFORMS)


def _normalize_case(qualified_id: str) -> str:
    platform, separator, local_id = qualified_id.partition(":")
    return platform.lower() + separator + local_id.upper()


QualifiedChatId = Annotated[
    str,
    AfterValidator(_normalize_case),
    require_pattern(_CHAT_ID_PATTERN, "write ids, not names: telegram:-100123 or slack:C024BE91L"),
]
QualifiedUserId = Annotated[
    str,
    AfterValidator(_normalize_case),
    require_pattern(USER_ID_PATTERN, "write user ids, not names: telegram:42,slack:U024BE7LH"),
]


class _CoreSettings(BaseModel):
    home: Path = Field(
        default_factory=lambda: user_data_path("askwell"),
        description="The data directory. By default, `askwell` in your user data directory.",
    )
    database_url: SecretStr | None = Field(
        None, description="A PostgreSQL URL, to share a database among replicas. By default, SQLite in `ASKWELL_HOME`."
    )
    retention_days: int | None = Field(
        None, ge=1, description="Conversations older than this many days are deleted. By default, none are."
    )
    sync_interval_hours: float = Field(
        24, ge=0, le=24 * 366, description="How often a running bot syncs imported web sites. 0 disables the sync."
    )
    allow_private_urls: bool = Field(
        False, description="Lets a URL from the chat, the console or the Python API reach non-public addresses."
    )
    min_confidence: float = Field(
        EngineOptions.min_confidence, ge=0, le=1, description="The minimum keyword confidence for sending an answer."
    )
    min_score: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The minimum score for sending an answer. By default, 0.65, or 0.5 with `mean-prob`.",
    )
    fallback_message: str | None = Field(
        None, description="Your own fallback text. By default, a built-in one in the asker's language."
    )
    encoder: str = Field(
        EngineOptions.encoder, description="The sentence encoder: `auto`, a Hugging Face model, a directory or `none`."
    )
    rerank: RerankMode = Field(
        EngineOptions.rerank, description="Ranks by all features (`fused`), or by the seq2seq alone (`mean-prob`)."
    )
    keywords: KeywordMode = Field(
        EngineOptions.keywords,
        description="Keyword confidence counts synonyms (`soft`), or only exact words (`exact`).",
    )
    generation: GenerationMode = Field(
        EngineOptions.generation,
        description="The seq2seq may generate only stored answers (`checked`), any text (`open`) or nothing (`off`).",
    )


class Settings(BaseSettings, SlackSettings, TelegramSettings, _CoreSettings):
    """Each field's description is its entry in `.env.example` and in the settings reference."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_file=ENV_FILE, env_file_encoding=ENV_ENCODING, env_ignore_empty=True, extra="ignore"
    )

    admins: Annotated[frozenset[QualifiedUserId], NoDecode, COMMA_SEPARATED] = Field(
        frozenset(), description="The admins' user ids, such as `telegram:42,slack:U024BE7LH`. By default, none."
    )
    admin_chat: QualifiedChatId | None = Field(
        None, description="The chat for hand-offs and error reports, such as `slack:C024BE91L`."
    )
    help_channels: Annotated[frozenset[QualifiedChatId], NoDecode, COMMA_SEPARATED] = Field(
        frozenset(), description="Chats where the bot also logs, and tries to answer, questions that do not mention it."
    )
    messages_per_minute: int = Field(40, ge=1, description="Each user's rate limit. Further messages are not answered.")
    api_token: Token | None = Field(None, description="Enables `POST /v1/ask`, with this as its bearer token.")
    http_host: str = Field("127.0.0.1", description="The address on which `serve` listens for HTTP.")
    http_port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="The HTTP port, by default 8080. Setting it enables `/healthz` and `/metrics`.",
    )

    console: bool = Field(False, description="Makes `serve` host the web console at `/console`.")
    console_url: PublicUrl | None = Field(
        None, description="The console's public URL behind a proxy, such as `https://faq.example.com/console`."
    )

    def __init__(self, **values: Any) -> None:
        """Keyword arguments override the environment. An unknown or invalid one raises `ConfigurationError`."""
        fields = type(self).model_fields
        if unknown_names := [name for name in values if name not in fields and not name.startswith("_")]:
            raise ConfigurationError(f"{unknown_names[0]} is not a setting.")
        aliases = {name: str(field.validation_alias) for name, field in fields.items() if field.validation_alias}
        try:
            super().__init__(**{aliases.get(name, name): value for name, value in values.items()})
        except pydantic.ValidationError as error:  # its message quotes the value, which may be a token
            detail = error.errors()[0]
            name = get_variable_name(str(detail["loc"][0])) if detail["loc"] else "A setting"
            raise ConfigurationError(f"{name} is wrong: {detail['msg'].removeprefix('Value error, ')}.") from None
        except UnicodeDecodeError:
            raise ConfigurationError(".env is not UTF-8 text. Save it as UTF-8.") from None

    @property
    def platforms(self) -> dict[str, PlatformSpec]:
        return {platform.name: platform(self) for platform in _PLATFORMS}

    @property
    def public_console_url(self) -> str:
        """Where a browser reaches the console. It ends in `/console`."""
        url = self.console_url or f"http://127.0.0.1:{self.http_port or DEFAULT_HTTP_PORT}"
        return url.rstrip("/").removesuffix("/console") + "/console"

    @property
    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    @property
    def options(self) -> EngineOptions:
        return EngineOptions(
            self.encoder, self.rerank, self.keywords, self.generation, self.min_confidence, self.min_score
        )


def get_variable_name(field_name: str) -> str:
    field = Settings.model_fields.get(field_name)
    return str(field.validation_alias or ENV_PREFIX + field_name).upper() if field else field_name.upper()
