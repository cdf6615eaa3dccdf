"""The table of learners, by the value of the option ``classifier``."""

from rsclass.training.learner import Learner
from rsclass.training.svm import NearestSeedLearner, SVMLearner, TreePlanesLearner

LEARNERS: dict[str, Learner] = {
    "svm": SVMLearner(),
    "mst-planes": TreePlanesLearner(),
    "nearest-seed": NearestSeedLearner(),
}
