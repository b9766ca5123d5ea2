"""Toolchains and servers that a setup asks for with `tenet-install NAME VERSION`."""
