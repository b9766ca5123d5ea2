#!/bin/bash -p
# Runs one test binary, and reports the file in which the test harness lists its results.
binary=(env -u TENET_REPORT "$@")
[[ $TENET_REPORT && -f $1.d && " $* " != *" --list "* ]] || exec "${binary[@]}"
# Cargo lists a binary's source files beside it, the target's root first.
read -r _ sources < "$1.d"
[[ $sources != "$TENET_CARGO_RUN/empty.rs"* ]] || exit 0
sources=$(cd "$TENET_CARGO_WORKSPACE" && xargs realpath -m --relative-to="$TENET_ROOT" <<< "$sources")

own=$(mktemp -d)
# A target with `harness = false` has no such option, and counts as one test.
harness=own
! grep -qa RUST_TEST_THREADS "$1" || { harness=libtest; binary=("${binary[@]:0:4}" --logfile "$own/results" "${@:2}"); }
"${binary[@]}" 2>&1 | grep --line-buffered -av '^warning: `--logfile`' | tee "$own/output"
status=${PIPESTATUS[0]}
touch "$own/results"
{ tr -d '\0' < "$own/results"; printf '\0'; cat "$own/output"; } |
  "${0%/*}/log.sh" binary "$sources" "$harness" "$status"
exit "$status"
