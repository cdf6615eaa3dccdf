"""One scene of a batch: keep its map, or make it. This runs here or on a worker."""

import os
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rsclass.base.log import log
from rsclass.base.wording import flag
from rsclass.classification.cluster import error_message
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.scene import layer_paths, map_scene
from rsclass.errors import OutputError
from rsclass.io.staging import staged
from rsclass.jobs.batch.fingerprints import scene_fingerprint
from rsclass.jobs.batch.records import TAG, Record, State, Written, read_record, state_of
from rsclass.jobs.batch.scenes import BatchScene
from rsclass.jobs.batch.summary import SceneResult
from rsclass.maps.areas import mapped_areas
from rsclass.maps.read import open_map
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import Scene, open_scene


@dataclass(frozen=True, eq=False, repr=False)
class MapMaker:
    """Call it with an entry. ``fingerprint`` is the job's, and ``inputs`` its files besides the scenes."""

    labellers: LabellerFactory
    options: SceneOptions
    folder: Path
    fingerprint: str
    overwrite: bool
    inputs: list[str]

    def __call__(self, entry: BatchScene) -> SceneResult:
        try:
            options = self.labellers.scene_options(self.options)
            with open_scene(entry.source, options) as opened, self.labellers.matched(opened) as scene:
                return self._keep_or_make(entry, scene)
        except Exception as error:  # whatever is wrong with this scene, the others are still wanted
            return SceneResult.failure(entry, error_message(error))

    def _keep_or_make(self, entry: BatchScene, scene: Scene) -> SceneResult:
        path = self.folder / entry.map_name
        # Taken before any pixel is read, so that a change meanwhile shows at the next run.
        fingerprint = scene_fingerprint(self.fingerprint, scene, entry.source, self.options)
        record = read_record(path.with_suffix(".json"))
        states = self._states(path, record)
        whole = set(states.values()) == {"intact"}
        if record and whole and fingerprint and record.fingerprint == fingerprint and not self.overwrite:
            if record.shift:
                log.warning("%s", record.shift)
            return SceneResult.of(entry, "skipped", record)
        if not self.overwrite:
            _refuse_foreign(path, states, record)
        beside = [*(file.name for file in states if file != path), path.with_suffix(".json").name]
        with staged(path, True, [scene.files, self.inputs], beside) as temporary:
            made = self._make(entry, scene, temporary, fingerprint)
            if not self.overwrite:
                _back_up_edited_maps(path, self._states(path, record), record, made)
        return SceneResult.of(entry, "made", made)

    def _states(self, path: Path, record: Record | None) -> dict[Path, State]:
        """Of the map and its layers, and of the layers that an earlier run gave it."""
        options = self.labellers.options
        wanted = [path, *layer_paths(path, options).values()]
        earlier = [file for file in layer_paths(path).values() if record and file.name in record.files]
        return {file: state_of(file, path.name, record) for file in dict.fromkeys(wanted + earlier)}

    def _make(self, entry: BatchScene, scene: Scene, path: Path, fingerprint: str | None) -> Record:
        made = map_scene(scene, self.labellers, path, tags={TAG: path.name})
        with open_map(path) as written:
            areas = mapped_areas(written, self.labellers.options.threads)
        names, hectares = made.legend.names, areas.hectares
        record = Record(
            scene=entry.label,
            fingerprint=fingerprint,
            shift=" ".join(filter(None, (made.shift, made.unlike))) or None,
            mapped_pixels=dict(zip(names, areas.pixels.tolist(), strict=True)),
            mapped_hectares=None if hectares is None else dict(zip(names, hectares.tolist(), strict=True)),
            files={file.name: Written.of(file) for file in (path, *made.layers.values())},
        )
        path.with_suffix(".json").write_text(record.model_dump_json(indent=2), encoding="utf-8")
        return record


def _refuse_foreign(path: Path, states: dict[Path, State], record: Record | None) -> None:
    foreign = [file for file, state in states.items() if state == "foreign"]
    if not record and states[path] == "missing":  # beside a map of ours, an unreadable record is ours too
        foreign += filter(os.path.lexists, [path.with_suffix(".json")])
    if foreign:
        raise OutputError(
            f"{foreign[0]} was not written by a batch. Move it away, or pass {flag('overwrite', True)}."
        )


def _back_up_edited_maps(path: Path, states: dict[Path, State], record: Record | None, made: Record) -> None:
    """Just before the new files replace the old: someone's edits may be hours of work."""
    _refuse_foreign(path, states, record)
    for file, state in states.items():
        if state == "edited" and state_of(file, path.name, made) != "intact":
            names = (Path(f"{file}.edited{number or ''}") for number in count())
            kept = next(name for name in names if not os.path.lexists(name))
            with staged(kept, False) as temporary:
                shutil.copyfile(file, temporary)
            log.warning("%s was changed after the batch wrote it. That version is now %s.", file, kept.name)
