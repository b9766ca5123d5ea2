"""The built-in agents, one folder each.

Code in a `sandbox/` folder runs on the project's Python, so it may use only Python 3.8 and its
standard library.
"""
