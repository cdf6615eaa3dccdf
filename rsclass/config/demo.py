"""Options for the simulated scenes."""

from typing import Literal, Self

from pydantic import model_validator

from rsclass.config.base import SeedOptions, Source, ThreadOptions, WriteOptions, option


class SimulateOptions(SeedOptions, WriteOptions):
    sensor: Literal["ikonos", "irs-1d"] = option("ikonos", "The sensor to simulate.")
    district: bool = option(
        False, "Only write the inputs of a larger job: two overlapping LISS-III scenes in two seasons."
    )
    size: int = option(512, "Pixels along a scene's side.", ge=256, le=2048)

    @model_validator(mode="after")
    def _district_is_liss3(self) -> Self:
        if self.district and self.sensor == "ikonos" and "sensor" in self.model_fields_set:
            raise ValueError("The district is simulated for LISS-III only. Leave out --sensor")
        return self


class DemoJob(SimulateOptions, ThreadOptions):
    output: Source = option("demo", "The folder to write into.", cli={"flags": ["-o", "--output"]})
