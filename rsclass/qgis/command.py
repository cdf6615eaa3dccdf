"""``rsclass qgis-plugin``."""

from rsclass.jobs.options import PluginJob
from rsclass.qgis.package import write_plugin
from rsclass.qgis.server import serve


def plugin_command(job: PluginJob) -> str:
    if job.serve:
        serve()
    write_plugin(job.output, job.overwrite)
    return f"Wrote {job.output}. In QGIS, choose Plugins > Manage and Install Plugins > Install from ZIP."
