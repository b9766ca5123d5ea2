"""The ways in: the command line, the webhook and pages, and the processes of `serve`."""
