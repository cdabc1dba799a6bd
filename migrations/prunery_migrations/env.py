"""Alembic's entry point. It runs on the connection that `prunery.storage.migrate` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
