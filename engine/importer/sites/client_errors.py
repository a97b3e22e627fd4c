"""The error type through which the session that the caller supplies explains a failed connection."""

import aiohttp


class ReportableClientError(aiohttp.ClientError):
    """Its message is safe to show. That of any other client error may contain a proxy password."""
