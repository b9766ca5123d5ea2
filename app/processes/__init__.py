"""The processes of `serve`, `web` and `worker`, and their supervisor."""
