#!/bin/sh
# Stands in for sh under a watched command, as npm and make call it. Only bash can report the stages
# of a pipe, so text with a pipe goes to bash, set to treat braces and echo as sh does.
case $* in *\|*) exec bash +B -O xpg_echo "$@" ;; esac
if [ -f "${1-}" ] && grep -qF '|' "$1"; then exec bash +B -O xpg_echo "$@"; fi
exec /bin/sh "$@"
