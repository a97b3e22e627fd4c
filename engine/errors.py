"""Exception types. Each message is one line that names the cause and, where there is one, the fix."""


class AskwellError(Exception):
    """The base class. Code raises a subclass, so that a caller can map it to an exit code or an HTTP status."""


class ValidationError(AskwellError):
    """An argument or an input value is invalid."""


class InputFileError(ValidationError):
    """A file cannot be read as the format that was requested or detected."""


class NotFoundError(AskwellError):
    """The requested entry, change, ticket, user or database does not exist."""


class ConflictError(AskwellError):
    """The operation is valid, but the current state does not allow it."""


class StaleVersionError(ConflictError):
    """The entry was changed after the version that an edit is based on."""


class ConfigurationError(AskwellError):
    """A setting is missing or invalid."""


class StorageError(AskwellError):
    """The database or the disk is unavailable. The transaction was rolled back."""


class TrainingError(AskwellError):
    """Training failed. The previous model stays in use."""


class EncoderError(AskwellError):
    """An encoder cannot be downloaded, converted or loaded."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(
            f"Cannot get the encoder {name} ({cause}). Check the proxy settings, set HF_ENDPOINT to a mirror, "
            "or set ASKWELL_ENCODER to another model, to a directory that holds one, or to `none` to work without one."
        )


class InvalidQuestionError(ValidationError):
    """The question is empty, too long or not text."""
