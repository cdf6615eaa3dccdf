"""Prediction: the labels of a float64 evaluation, by the cheapest stage that is sure of them."""
