"""The options of a workbench."""

from rsclass.jobs.options import RunJob
from rsclass.options import Source, option, output_option


class WorkbenchJob(RunJob):
    output: Source = output_option(None, "Not used: a workbench writes nothing.")
    keep_codes: bool = option(
        False, "Keep each class's code and colour as classes come and go. Give `run` the workbench's legend."
    )
