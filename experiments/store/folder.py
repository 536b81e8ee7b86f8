"""Opening a run's folder, whatever release wrote it."""

from pathlib import Path

from ethogram.experiments.store.database import FORMAT, Database


def open_run(folder: Path, write: bool = False) -> Database:
    """A reader of an earlier format gets an upgraded copy, and leaves the folder as it is. A writer upgrades it."""
    database = Database(folder, write)
    if database.format == FORMAT:
        return database
    from ethogram.experiments.store import legacy

    if not write:
        with database:
            return Database(folder, path=legacy.upgraded_copy(database))
    try:
        legacy.upgrade(database, strict=True)
    except BaseException:
        database.close()
        raise
    return database
