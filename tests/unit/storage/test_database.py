"""`upgrade_database`, on copies of the SQLite files that Ax 1.3 wrote."""

import sqlite3
from contextlib import closing

import pytest
from ax.analysis.summary import Summary
from ax.api.client import Client
from ax.storage.sqa_store.load import load_analysis_cards_by_experiment_name, load_experiment
from ax.storage.sqa_store.save import save_analysis_card
from sqlalchemy.exc import OperationalError

import botorch_ckb as ckb
from tests.helpers import build_client, get_next_trial

# The trial count, the card count and the constraints of each database.
FIXTURES = {
    "client.sqlite": (8, 0, None),
    "paced_client.sqlite": (16, 1, None),
    "weighted_sum_client.sqlite": (6, 0, ["g + 3*h <= 1.2"]),
}


@pytest.fixture(params=FIXTURES)
def path(request, format1_directory):
    return format1_directory / request.param


def upgrade_file(path):
    ckb.upgrade_database(f"sqlite:///{path}")


def execute_sql(path, statement):
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.row_factory = sqlite3.Row
        return list(map(dict, connection.execute(statement)))


def read_tables(path):
    tables = execute_sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {table["name"]: execute_sql(path, f"SELECT * FROM {table['name']}") for table in tables}


def save_summary_card(experiment):
    save_analysis_card(Summary().compute(experiment), experiment)


def test_ax_1_3_database_without_upgrade_raises(path, open_database):
    ckb.register_with_ax()
    with pytest.raises(OperationalError, match=r"no such column: analysis_card_v2\.ttl_timestamp"):
        Client.load_from_database("test", open_database(path))


def test_upgrade_ax_1_3_database_preserves_every_value(path):
    expected = read_tables(path)
    for card in expected["analysis_card_v2"]:
        card["ttl_timestamp"] = card["timestamp"]
    upgrade_file(path)
    assert read_tables(path) == expected


def test_upgrade_ax_1_3_database_loads_and_saves_trials_and_cards(path, open_database):
    trial_count, card_count, truncated_constraints = FIXTURES[path.name]
    upgrade_file(path)
    ckb.register_with_ax()
    client = Client.load_from_database("test", open_database(path))
    assert len(load_analysis_cards_by_experiment_name("test")) == card_count
    if truncated_constraints:
        client.configure_optimization("f", truncated_constraints)
    assert get_next_trial(client)[0] == trial_count
    save_summary_card(client._experiment)
    assert len(load_experiment("test").trials) == trial_count + 1
    cards = load_analysis_cards_by_experiment_name("test")
    assert [card.name for card in cards] == ["Summary"] * (card_count + 1)


def test_upgrade_second_call_changes_nothing(path):
    upgrade_file(path)
    content = path.read_bytes()
    upgrade_file(path)
    assert path.read_bytes() == content


def test_upgrade_after_interruption_fills_new_column(format1_directory):
    path = format1_directory / "paced_client.sqlite"
    execute_sql(path, "ALTER TABLE analysis_card_v2 ADD ttl_timestamp BIGINT NOT NULL DEFAULT 0")
    upgrade_file(path)
    [card] = read_tables(path)["analysis_card_v2"]
    assert card["ttl_timestamp"] == card["timestamp"] > 0


def test_upgrade_ax_1_4_database_changes_nothing(tmp_path, open_database):
    path = tmp_path / "run.sqlite"
    client = build_client(client=Client(storage_config=open_database(path)))
    get_next_trial(client)
    save_summary_card(client._experiment)
    content = path.read_bytes()
    upgrade_file(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("sqlite:///missing.db", r"missing\.db, which is not an existing file"),
        ("sqlite://", "not an existing file"),
        ("missing.db", "expected a SQLAlchemy URL"),
    ],
)
def test_upgrade_missing_database_raises_and_creates_nothing(url, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        ckb.upgrade_database(url)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("write_file", "message"),
    [
        (
            lambda path: execute_sql(path, "CREATE TABLE other (id)"),
            "has no table analysis_card_v2",
        ),
        (lambda path: path.touch(), "has no table analysis_card_v2"),
        (lambda path: path.write_text("text " * 100), "is not a SQLite file"),
    ],
    ids=["other schema", "empty file", "text file"],
)
def test_upgrade_non_ax_file_raises_and_changes_nothing(write_file, message, tmp_path):
    path = tmp_path / "other.db"
    write_file(path)
    content = path.read_bytes()
    with pytest.raises(ValueError, match=f"expected an Ax database.*{message}"):
        upgrade_file(path)
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]
