#!/bin/bash -p
# Reports its arguments and its input, for rust/results.py to read.
log=$({ printf '%s\0' "$@"; cat; } | base64 -w0)
printf '{"language": "rust", "log": "%s"}\n' "$log" | flock "$TENET_REPORT" cat >> "$TENET_REPORT"
