"""From a request to its pull request, in the same way for the CLI and the service.

Start at `pipeline.py`. What differs between the two is behind `destination.py`.
"""
