"""Options for comparing the methods."""

from typing import ClassVar, Literal

from rsclass.config.base import Many, Source, option
from rsclass.config.training import TrainJob


class CompareJob(TrainJob):
    output: Source = option(
        None, "A folder for the table and the plot. Default: only print.", cli={"flags": ["-o", "--output"]}
    )
    reducers: Many[Literal["multiseed", "pca", "mahalanobis", "euclidean", "random"]] = option(
        (), "Compare only this reducer with the full SVM. Repeatable.", cli={"flags": ["--reducer"]}
    )

    # The comparison varies these itself, so they are no options here. Their values give the full SVM.
    reducer: ClassVar[str] = "none"  # type: ignore[misc,assignment]
    repair: ClassVar[bool] = True  # type: ignore[misc]
    classifier: ClassVar[str] = "svm"  # type: ignore[misc,assignment]
