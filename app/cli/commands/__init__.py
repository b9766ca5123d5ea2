"""A module for each command. They import late, so that `tenet --help` starts fast."""
