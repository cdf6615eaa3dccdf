import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from rsclass.cli import main


@pytest.fixture(scope="session")
def data():
    """The folder of real scenes and tables, which is not part of the project."""
    folder = os.environ.get("RSCLASS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RSCLASS_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process; the result has stdout, stderr and exit_code. A crash is raised."""
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
