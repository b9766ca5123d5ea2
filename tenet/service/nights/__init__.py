"""Nights in the service: their schedules, their backlog of issues and their dashboard."""
