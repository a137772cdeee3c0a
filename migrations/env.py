"""Runs the revisions inside the transaction that facenis has opened."""

from alembic import context

from facenis.gallery.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
