"""Telling a gain from luck. docs/noise.md gives the method and its simulated error rates."""
