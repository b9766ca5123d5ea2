"""Code that runs inside a project's test runner and writes each test's result to one file.

It runs on the project's own Python (3.8+) or Node (18+), and imports nothing from Tenet.
`TENET_REPORT` names the file, which has a JSON object on each line. A runner removes that
variable while it runs, so that a runner which one of its tests starts reports nothing.
"""
