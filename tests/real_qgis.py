"""Real QGIS for tests, off screen and in a profile of its own.

It is the `qgis` on PATH. For another, RSCLASS_QGIS holds the words that enter its environment, such as
`micromamba run -n qgis`.
"""

import inspect
import json
import os
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

from tests.processes import PATIENCE

# QGIS asks the network for news, versions and plugins unless it is told not to.
SETTINGS = r"""
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
httpsfeedqgisorg\disabled=true

[app]
plugin_installer\checkOnStart=false
plugin_repositories\official\url=https://plugins.qgis.org/plugins/plugins.xml
plugin_repositories\official\enabled=false

[plugin-manager]
automatically-check-for-updates=false

[qgis]
checkVersion=false
allowVersionCheck=false

[fonts]
downloadMissingFonts=false
"""
SCRIPT = """
import json, os, sys
from qgis.core import QgsApplication
application = QgsApplication([], True)
application.initQgis()
{source}
with open(sys.argv[1], "w") as file:
    json.dump({name}(*json.loads(sys.argv[2])), file)
os._exit(0)  # QGIS can crash while Python frees its layers
"""


def installed():
    return bool(os.environ.get("RSCLASS_QGIS") or shutil.which("qgis"))


class Qgis:
    """QGIS with all its settings in ``folder``."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.profile = self.folder / "profiles" / "default"
        (self.profile / "QGIS").mkdir(parents=True)
        (self.profile / "QGIS" / "QGIS3.ini").write_text(SETTINGS)

    def __call__(self, function, *arguments):
        """Call ``function`` in QGIS's Python. Only its source goes there, so it imports what it needs.

        The arguments and the result travel as JSON, and paths as text.
        """
        source = textwrap.dedent(inspect.getsource(function))
        script, result = self.folder / "script.py", self.folder / "result.json"
        script.write_text(SCRIPT.format(source=source, name=function.__name__), encoding="utf-8")
        done = self.run("python3", script, result, json.dumps(arguments, default=os.fspath))
        assert done.returncode == 0, done.stderr
        return json.loads(result.read_text())

    def install(self, plugin):
        """Unpack a plugin's zip file into the profile, and switch it on."""
        shutil.unpack_archive(plugin, self.profile / "python" / "plugins")
        (folder,) = (self.profile / "python" / "plugins").iterdir()
        with open(self.profile / "QGIS" / "QGIS3.ini", "a") as settings:
            settings.write(f"\n[PythonPlugins]\n{folder.name}=true\n")

    def desktop(self, script, **values):
        """Run a script in the QGIS application, with ``values`` as JSON in the variable SCRIPT_VALUES.

        It gets a virtual screen, since QGIS 3.22 crashes without a clipboard.
        """
        words = ["--profiles-path", self.folder, "--nologo", "--noversioncheck", "--code", script]
        variables = {"QT_QPA_PLATFORM": "xcb", "SCRIPT_VALUES": json.dumps(values, default=os.fspath)}
        (self.folder / "tmp").mkdir()  # QGIS asks before it closes a layer that is in the temporary folder
        variables["TMPDIR"] = str(self.folder / "tmp")
        return self.run("xvfb-run", "-a", "-s", "-screen 0 1920x1080x24", "qgis", *words, **variables)

    def run(self, *words, **environment):
        """Run one of QGIS's programs to its end: python3, qgis or qgis_process."""
        launcher, path = shlex.split(os.environ.get("RSCLASS_QGIS", "")), os.environ["PATH"]
        if not launcher:
            path = os.path.dirname(shutil.which("qgis")) + os.pathsep + path
        ours = {"PATH": path, "QT_QPA_PLATFORM": "offscreen", "QGIS_CUSTOM_CONFIG_PATH": str(self.folder)}
        return subprocess.run(
            [*launcher, *map(str, words)],
            env=os.environ | ours | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * PATIENCE,
        )
