"""Migrates an Ax 1.3 database to the schema of Ax 1.4, which has no migration of its own."""

from pathlib import Path

lazy import sqlalchemy

TABLE_NAME = "analysis_card_v2"
COLUMN_NAME = "ttl_timestamp"


def upgrade_database(url: str) -> None:
    """Add the column that Ax 1.4 requires to a database written by Ax 1.3.

    No existing value is changed, and a second call has no effect. It needs the `sql` extra.

    Args:
        url: The SQLAlchemy URL, as in `StorageConfig(url=...)`.

    Raises:
        ValueError: If `url` is not an Ax database.

    Example:
        >>> upgrade_database("sqlite:///experiments.db")
    """
    engine = sqlalchemy.create_engine(_parse_url(url), poolclass=sqlalchemy.NullPool)
    _validate_schema(engine)
    with engine.begin() as connection:
        inspector = sqlalchemy.inspect(connection)
        if all(column["name"] != COLUMN_NAME for column in inspector.get_columns(TABLE_NAME)):
            connection.exec_driver_sql(
                f"ALTER TABLE {TABLE_NAME} ADD COLUMN {COLUMN_NAME} BIGINT NOT NULL DEFAULT 0"
            )
        # Ax 1.4 stores a card's timestamp there. This also completes an interrupted migration.
        columns = sqlalchemy.table(TABLE_NAME, *map(sqlalchemy.column, (COLUMN_NAME, "timestamp")))
        update = columns.update().where(columns.c[COLUMN_NAME] == 0)
        connection.execute(update.values({COLUMN_NAME: columns.c.timestamp}))


def _parse_url(url: str) -> sqlalchemy.URL:
    try:
        parsed_url = sqlalchemy.make_url(url)
    except sqlalchemy.exc.ArgumentError as error:
        # The value is omitted, since it may contain a password.
        raise ValueError("url: expected a SQLAlchemy URL such as 'sqlite:///run.db'.") from error
    # SQLite would create a missing file. A `file:` URI sets its own mode.
    is_file = parsed_url.get_backend_name() == "sqlite" and "uri" not in parsed_url.query
    if is_file and not Path(parsed_url.database or "").is_file():
        raise ValueError(
            f"url: expected an Ax database, received {parsed_url}, which is not an existing file."
        )
    return parsed_url


def _validate_schema(engine: sqlalchemy.Engine) -> None:
    message = f"url: expected an Ax database, received {engine.url}"
    try:
        has_table = sqlalchemy.inspect(engine).has_table(TABLE_NAME)
    except sqlalchemy.exc.DatabaseError as error:
        if getattr(error.orig, "sqlite_errorname", None) == "SQLITE_NOTADB":
            raise ValueError(f"{message}, which is not a SQLite file.") from error
        raise
    if not has_table:
        raise ValueError(f"{message}, which has no table {TABLE_NAME}.")
