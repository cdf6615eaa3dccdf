"""The table of commands. It only names their code, so that listing them loads none of it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rsclass.options import Options


class Command(NamedTuple):
    """``function`` takes the parsed ``options`` and returns what to print.

    ``job`` names their class in ``jobs/options``. ``argument`` names the positional options, with spaces
    between them.
    """

    summary: str
    job: str
    function: str
    argument: str | None = None

    @property
    def options(self) -> "type[Options]":
        return resolve_name(f"rsclass.jobs.options:{self.job}")


COMMANDS = {
    "demo": Command("Simulate a scene and run the whole job on it.", "DemoJob", "demo.job:demo_command"),
    "run": Command("Train, classify and assess in one go.", "RunJob", "jobs.run:run", "scene"),
    "suggest": Command("Suggest where to label next.", "SuggestJob", "jobs.suggest:suggest", "scene"),
    "inspect": Command(
        "Show what a scene and its labels hold, before training.",
        "InspectJob",
        "jobs.inspect:inspect_command",
        "scene",
    ),
    "train": Command(
        "Train a model on a scene and its labels.", "TrainJob", "jobs.train:train_command", "scene"
    ),
    "classify": Command(
        "Apply a model to a scene and write the map.",
        "ClassifyJob",
        "jobs.classify:classify_command",
        "scene",
    ),
    "batch": Command("Apply one model to many scenes.", "BatchJob", "jobs.batch.job:batch", "scenes"),
    "composite": Command(
        "Join several dates into one scene without cloud.",
        "CompositeJob",
        "jobs.composite:composite",
        "dates",
    ),
    "mosaic": Command("Join maps into one.", "MosaicJob", "jobs.mosaic:mosaic", "maps"),
    "change": Command("Map the change between two maps.", "ChangeJob", "jobs.change:change", "before after"),
    "assess": Command("Compare a map with reference data.", "AssessJob", "jobs.assess:assess_command", "map"),
    "sample": Command(
        "Draw random points on a map, to be labelled as its reference.",
        "SampleJob",
        "jobs.sample:sample",
        "map",
    ),
    "export": Command(
        "Write a map as polygons, a map sheet, a style or a table of areas.",
        "ExportJob",
        "jobs.export:export_command",
        "map",
    ),
    "compare": Command(
        "Compare the reduction methods on a scene and its labels.",
        "CompareJob",
        "jobs.compare.job:compare",
        "scene",
    ),
    "qgis-plugin": Command("Write the plugin for QGIS.", "PluginJob", "qgis.command:plugin_command"),
}
