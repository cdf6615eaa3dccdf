"""Training: the SVM of each pair of classes."""
