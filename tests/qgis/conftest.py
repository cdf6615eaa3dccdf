import pytest

from tests import real_qgis


@pytest.fixture(scope="session")
def plugin_zip(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "rsclass.zip"
    assert cli("qgis-plugin", "-o", path).exit_code == 0
    return path


@pytest.fixture
def with_plugin(qgis, plugin_zip, tmp_path):
    """Real QGIS, in a fresh profile that has the plugin switched on."""
    fresh = real_qgis.Qgis(tmp_path / "qgis")
    fresh.install(plugin_zip)
    return fresh
