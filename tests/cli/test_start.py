import subprocess
import sys

LOADED = """
import sys
from rsclass.cli import main
main.main(sys.argv[1:], standalone_mode=False)
print(*sys.modules)
"""


def loaded_by(*words):
    return set(subprocess.check_output([sys.executable, "-c", LOADED, *words], text=True).split())


def test_the_list_of_commands_loads_no_options():
    assert not loaded_by("--help") & {"pydantic", "numpy"}


def test_classify_loads_no_slow_library(striped, tmp_path):
    words = ["classify", striped.scene, "--model", striped.model_file, "-o", tmp_path / "map.tif"]
    loaded_by(*words)  # compiling needs more
    slow = {"sklearn", "scipy.linalg", "geopandas", "pandas", "shapely", "pyproj", "matplotlib"}
    assert not loaded_by(*words, "--overwrite") & slow
