"""A model of how many cycles a kernel takes. Its figures are estimates, and not measured times."""

from tilec.sim.cost.timeline import Event, TimedMachine, Timeline

__all__ = ["Event", "TimedMachine", "Timeline"]
