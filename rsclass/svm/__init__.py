"""The SVM on arrays: compiled kernels, the solver and prediction."""
