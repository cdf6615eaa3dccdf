"""From arrays of samples to a classifier, its parameters and its doubts."""
