"""Options for training."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, WrapValidator, model_validator

from rsclass.base.wording import flag
from rsclass.options import Many, Options, SeedOptions, ThreadOptions, option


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


def _name_or_estimator(value: Any, check_name: Callable[[Any], str]) -> Any:
    if isinstance(value, str) or not hasattr(value, "fit"):
        return check_name(value)
    from sklearn.base import BaseEstimator, is_classifier

    if not isinstance(value, BaseEstimator) or not is_classifier(value):
        raise ValueError(
            "it must be an instance of a scikit-learn classifier, such as KNeighborsClassifier()"
        )
    return value


def _reach(value: Any) -> Any:
    if str(value).lower() == "auto":
        return "auto"
    if not str(value).isdecimal() or int(str(value)) > LONGEST_REACH:
        raise ValueError(f"write 'auto', or a number of pixels from 0 to {LONGEST_REACH}")
    return int(value)


LONGEST_REACH = 31
SVM_OPTIONS = ("C", "gamma", "kernel", "reducer", "repair")
Window = Annotated[int | None, AfterValidator(_odd)]


class SmoothOptions(Options):
    heading = "Making the map"

    smooth: Annotated[Literal["auto"] | int, BeforeValidator(_reach)] = option(
        "auto",
        "Reach of the edge-aware vote in pixels, or 0 for none. With 'auto', training chooses it and "
        "classifying takes the model's.",
        cli={"metavar": "auto|N"},
        python="Literal['auto'] | int",
    )


class TrainOptions(SmoothOptions, SeedOptions, ThreadOptions):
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
    classifier: Annotated[
        Literal["svm", "random-forest", "mst-planes", "nearest-seed"], WrapValidator(_name_or_estimator)
    ] = option(
        "svm",
        "One SVM a pair of classes, a random forest, or one of the first paper's classifiers. "
        "From Python, also any scikit-learn classifier.",
        python="Literal['svm', 'random-forest', 'mst-planes', 'nearest-seed'] | BaseEstimator",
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

    @property
    def estimator(self) -> Any:
        """The scikit-learn classifier that was given from Python, or None."""
        return None if isinstance(self.classifier, str) else self.classifier

    @property
    def learner(self) -> str:
        """The key in ``learners.LEARNERS``."""
        if self.estimator is None:
            return self.classifier
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

        # A subclass may predict in a way of its own.
        is_forest = type(self.estimator) in (RandomForestClassifier, ExtraTreesClassifier)
        return "random-forest" if is_forest else "scikit-learn"

    @property
    def unused(self) -> tuple[str, ...]:
        """The options that mean nothing to this classifier."""
        return SVM_OPTIONS if self.learner in ("random-forest", "scikit-learn") else ()

    @model_validator(mode="after")
    def _svm_options_need_an_svm(self) -> Self:
        """Defaults pass, since the run.toml of an SVM states them, and may be repeated with a forest."""
        for name in self.unused:
            if getattr(self, name) != TrainOptions.model_fields[name].default:
                given = {"--C": "-C", "--repair": "--no-repair"}.get(flag(name), flag(name))
                chosen = self.classifier if self.estimator is None else type(self.estimator).__name__
                raise ValueError(
                    f"{given} is an option of the SVM, and the classifier is {chosen}. Leave it out"
                )
        return self

    @model_validator(mode="after")
    def _gamma_needs_rbf(self) -> Self:
        if self.gamma is not None and self.kernel == "linear":
            raise ValueError(
                f"The linear kernel has no gamma. Leave out {flag('gamma')}, or use {flag('kernel', 'rbf')}"
            )
        return self
