"""Options for the whole job."""

from rsclass.config.assessment import ReferenceOptions, ReportOptions
from rsclass.config.base import Source, option
from rsclass.config.mapping import MapOptions
from rsclass.config.training import TrainJob


class RunJob(TrainJob, MapOptions, ReferenceOptions, ReportOptions):
    reference: Source = option(None, "Reference data for the accuracy. Default: held-out training polygons.")
    reference_field: str | None = option(None, "The reference's class attribute, if not that of --field.")
    reference_layer: str | None = option(None, "The reference's layer, in a file of several.")
