"""From samples to a model: folds, tuning, the learners and the model file."""
