"""The commands, by topic. Each imports what it needs when it runs, so that `tenet` starts fast."""
