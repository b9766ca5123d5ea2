"""Telling a gain from luck. docs/methods/noise.md gives the method and its error rates."""
