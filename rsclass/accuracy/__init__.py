"""Accuracy on arrays: folds, the confusion matrix, area estimates and sampling designs."""
