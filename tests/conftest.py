import logging
import shutil
from pathlib import Path

import pytest
from ax.api.client import Client
from ax.api.configs import StorageConfig
from ax.storage.sqa_store.db import create_all_tables, get_engine, init_engine_and_session_factory
from ax.utils.common.logger import set_ax_logger_levels
from hypothesis import settings
from threadpoolctl import threadpool_limits

import botorch_ckb as ckb

threadpool_limits(1)
set_ax_logger_levels(logging.ERROR)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def format1_directory(tmp_path):
    """A copy of the files that commit d395ff4 wrote with Ax 1.3, which a test may modify."""
    return shutil.copytree(Path(__file__).parent / "fixtures" / "format1", tmp_path / "format1")


@pytest.fixture
def open_database():
    """A function that points Ax's global engine at a SQLite file, and creates a missing one."""

    def open_database(path):
        url, is_new = f"sqlite:///{path}", not path.exists()
        init_engine_and_session_factory(url=url, force_init=True)
        if is_new:
            create_all_tables(get_engine())
        return StorageConfig(url=url)

    return open_database


@pytest.fixture
def load_run(open_database):
    """A function that loads an optimiser or a client, by the suffix of its file."""

    def load_run(path):
        if path.suffix == ".npz":
            return ckb.CKBOptimizer.load(path)
        ckb.register_with_ax()
        if path.suffix == ".json":
            return Client.load_from_json_file(path)
        ckb.upgrade_database(f"sqlite:///{path}")
        return Client.load_from_database("test", open_database(path))

    return load_run
