"""The whole job on a simulated scene, whose true map shows what the held-out figure is worth."""

from dataclasses import dataclass

from rsclass.demo.sensors import SETTINGS
from rsclass.demo.simulation import FIELD, Simulation, simulate
from rsclass.io.staging import check_folder
from rsclass.jobs.assess import assess
from rsclass.jobs.functions import parsed
from rsclass.jobs.options import DemoJob, SimulateJob
from rsclass.jobs.run import FILES, Run, run


@dataclass(frozen=True)
class Demo:
    """A run on simulated files. ``str()`` gives its summary."""

    files: Simulation
    run: Run
    true_accuracy: float

    def __str__(self) -> str:
        return (
            f"Simulated {self.files.scene}, with training polygons and the true map.\n\n{self.run}\n\n"
            "The scene is simulated, so the map can be checked at every pixel:\n"
            f"  agreement on held-out polygons  {self.run.assessment.overall_accuracy:.1%}\n"
            f"  true accuracy of the map        {self.true_accuracy:.1%}\n"
            "They differ because polygons avoid mixed pixels, and do not sample the classes by area.\n"
            f"Open {self.run.folder / 'report.html'} to see the result."
        )


def demo_command(job: DemoJob) -> str:
    if job.district:
        return "\n  ".join(["Wrote a simulated district:", *map(str, _simulate(job).paths)])
    return str(run_demo(job))


def _simulate(job: DemoJob) -> Simulation:
    return parsed(simulate)(job.only(SimulateJob, folder=job.output))


def run_demo(job: DemoJob) -> Demo:
    """Simulate a scene in ``job.output``, run the default job on it there, and check the map."""
    check_folder(job.output, FILES, job.overwrite)  # or a new scene could end up beside an old map
    files = _simulate(job)
    sensor = SETTINGS[job.sensor][0].name
    result = run(
        files.scene,
        files.labels,
        job.output,
        field=FIELD,
        legend=files.legend,
        title=f"Land cover of a simulated {sensor} scene",
        sensor=f"{sensor} (simulated)",
        seed=job.seed,
        threads=job.threads,
        overwrite=job.overwrite,
    )
    return Demo(files, result, assess(result.maps[0], files.truth, threads=job.threads).overall_accuracy)
