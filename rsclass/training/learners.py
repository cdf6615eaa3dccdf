"""The table of learners, by ``TrainOptions.learner``."""

from rsclass.training.any_classifier import EstimatorLearner
from rsclass.training.forest import ForestLearner
from rsclass.training.learner import Learner
from rsclass.training.svm import NearestSeedLearner, SVMLearner, TreePlanesLearner

LEARNERS: dict[str, Learner] = {
    "svm": SVMLearner(),
    "random-forest": ForestLearner(),
    "mst-planes": TreePlanesLearner(),
    "nearest-seed": NearestSeedLearner(),
    "scikit-learn": EstimatorLearner(),
}
