"""Alembic's entry point. Askwell passes in `connection`, already inside a transaction, and `version_table`."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
