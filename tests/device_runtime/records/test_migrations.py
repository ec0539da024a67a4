import shutil
import sqlite3
from contextlib import closing

import pytest

from device_runtime.records import migrations
from device_runtime.records.database import Database, StorageError
from tests.formats.examples import V1
from tests.support.stations import station


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone(), list(connection.iterdump())


@pytest.fixture
def data_dir(tmp_path):
    return shutil.copytree(V1 / "data", tmp_path / "data")


def test_the_scripts_are_numbered_without_a_gap():
    numbers = [int(script.name[:3]) for script in migrations.SCRIPTS]
    assert numbers == list(range(1, migrations.SCHEMA_VERSION + 1))


def test_a_private_copy_is_kept_until_the_station_has_answered(data_dir, bundle):
    before, copy = contents(data_dir / "records.sqlite"), data_dir / "records.v1.sqlite"
    copy.write_bytes(b"left by an update that was rolled back")
    Database(data_dir).close()
    assert contents(data_dir / "records.sqlite")[0] == (migrations.SCHEMA_VERSION,)
    with station(data_dir, bundle) as operator:
        assert (contents(copy), copy.stat().st_mode & 0o077) == (before, 0)
        operator.client.get("/")
    assert sorted(path.name for path in data_dir.iterdir()) == ["calibrations", "records.sqlite"]


def test_new_records_need_no_copy(tmp_path):
    Database(tmp_path).close()
    assert [path.name for path in tmp_path.iterdir()] == ["records.sqlite"]


def test_a_migration_that_fails_part_way_changes_nothing(data_dir, tmp_path, monkeypatch):
    before, failing = contents(data_dir / "records.sqlite"), tmp_path / "002_failing.sql"
    failing.write_text(migrations.SCRIPTS[1].read_text() + "DROP TABLE absent;")
    monkeypatch.setattr(migrations, "SCRIPTS", [migrations.SCRIPTS[0], failing])
    with pytest.raises(StorageError, match="absent"):
        Database(data_dir)
    assert contents(data_dir / "records.sqlite") == before


def test_without_room_for_the_copy_nothing_is_migrated(data_dir):
    resource = pytest.importorskip("resource")
    before, limits = (
        contents(data_dir / "records.sqlite"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(StorageError, match="must be copied"):
            Database(data_dir)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(data_dir / "records.sqlite") == before
    assert sorted(path.name for path in data_dir.iterdir()) == ["calibrations", "records.sqlite"]
