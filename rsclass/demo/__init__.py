"""Simulated scenes with their training polygons and true maps, for trying rsclass without data."""

from rsclass.demo.simulation import Simulation, simulate

__all__ = ["Simulation", "simulate"]
