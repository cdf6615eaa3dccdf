"""Options for training."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, model_validator

from rsclass.base.wording import flag
from rsclass.options import Many, SeedOptions, ThreadOptions, option


def _odd(size: int | None) -> int | None:
    if size is not None and size % 2 == 0:
        raise ValueError("a window needs a centre, so its size must be odd")
    return size


def _class_weights(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): weight for name, weight in value.items()}
    if not isinstance(value, str) or value.lower() == "balanced":
        return value and str(value).lower()
    if not all("=" in item for item in value.split(",")):
        raise ValueError("write 'balanced', or weights such as water=5,urban=2")
    return dict(item.rsplit("=", 1) for item in value.split(","))


def _index_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip().lower() for each in names for name in each.split(",")))


Window = Annotated[int | None, AfterValidator(_odd)]


class TrainOptions(SeedOptions, ThreadOptions):
    heading = "Training"

    C: float | None = option(
        None, "The SVM's cost, on standardised bands. Default: tuned.", gt=0, le=1e9, cli={"flags": ["-C"]}
    )
    gamma: float | None = option(
        None, "The RBF kernel's gamma, on standardised bands. Default: tuned.", gt=0, le=1e9
    )
    kernel: Literal["rbf", "linear"] = option("rbf", "The SVM's kernel.")
    reducer: Literal["multiseed", "pca", "mahalanobis", "euclidean", "random", "none"] = option(
        "multiseed", "How the samples are reduced."
    )
    repair: bool = option(
        True, "Bring back dropped samples until the SVM is that of all (the default), or not."
    )
    classifier: Literal["svm", "mst-planes", "nearest-seed"] = option(
        "svm", "One SVM a pair of classes, or one of the first paper's classifiers."
    )
    class_weight: Annotated[
        dict[str, PositiveFloat] | Literal["balanced"] | None, BeforeValidator(_class_weights)
    ] = option(
        None,
        "'balanced' makes every class weigh the same; or give weights, such as water=5,urban=2.",
        cli={"is_flag": False, "flag_value": "balanced"},
        python="str | Mapping[Any, float]",
    )
    context: Window = option(None, "Add features of each pixel's N x N neighbourhood.", ge=1, le=31)
    indices: Annotated[Many[str], AfterValidator(_index_names)] = option(
        (), "Add indices: ndvi, gndvi, ndwi, mndwi, ndmi, ndbi, nbr.", cli={"flags": ["--indices", "--index"]}
    )
    folds: int = option(5, "How many folds the polygons are dealt into.", ge=3, le=20)

    @model_validator(mode="after")
    def _gamma_needs_rbf(self) -> Self:
        if self.gamma is not None and self.kernel == "linear":
            raise ValueError(
                f"The linear kernel has no gamma. Leave out {flag('gamma')}, or use {flag('kernel', 'rbf')}"
            )
        return self
