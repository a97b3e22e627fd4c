"""Sign-in links and sessions of the web console. They are in the database, so every replica accepts them."""

import secrets
from collections.abc import Collection
from datetime import timedelta
from hashlib import sha256
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from askwell.bots.storage.tables import ConsoleTokenRow
from askwell.engine.database.tables.base import get_utc_now

type TokenKind = Literal["link", "session"]

OPERATOR = "console"  # the user id of whoever ran `askwell console`, who needs no entry in ASKWELL_ADMINS
TOKEN_TTL: dict[TokenKind, timedelta] = {"link": timedelta(minutes=10), "session": timedelta(hours=12)}


def create_token(connection: Connection, kind: TokenKind, user_id: str) -> str:
    token, now = secrets.token_hex(24), get_utc_now()
    connection.execute(delete(ConsoleTokenRow).where(ConsoleTokenRow.expiry_time <= now))
    row = {"token_hash": _hash_token(token), "kind": kind, "user_id": user_id, "expiry_time": now + TOKEN_TTL[kind]}
    connection.execute(insert(ConsoleTokenRow), row)
    return token


def create_sign_in_url(connection: Connection, console_url: str, user_id: str) -> str:
    return f"{console_url}/sign-in?token={create_token(connection, 'link', user_id)}"


def find_token_user(connection: Connection, kind: TokenKind, token: str, admins: Collection[str]) -> str | None:
    """Return None if `token` is unknown or expired, or if its user is no longer in `admins`."""
    return connection.scalar(select(ConsoleTokenRow.user_id).where(_build_condition(kind, token, admins)))


def consume_token(connection: Connection, kind: TokenKind, token: str, admins: Collection[str]) -> str | None:
    """`find_token_user`, which also deletes the token. Of concurrent calls, only one gets the user id."""
    statement = delete(ConsoleTokenRow).where(_build_condition(kind, token, admins))
    return connection.scalar(statement.returning(ConsoleTokenRow.user_id))


def revoke_former_admins(connection: Connection, admins: Collection[str]) -> None:
    """This ends their sessions in processes with older settings too, and for good if they are added again."""
    connection.execute(delete(ConsoleTokenRow).where(ConsoleTokenRow.user_id.not_in([OPERATOR, *admins])))


def _build_condition(kind: TokenKind, token: str, admins: Collection[str]) -> ColumnElement[bool]:
    return (
        (ConsoleTokenRow.token_hash == _hash_token(token))
        & (ConsoleTokenRow.kind == kind)
        & (ConsoleTokenRow.expiry_time > get_utc_now())
        & ConsoleTokenRow.user_id.in_([OPERATOR, *admins])
    )


def _hash_token(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
