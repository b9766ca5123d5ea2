#!/bin/bash -p
# Cargo runs no test if one test target does not compile. So such a target is reported as failing
# to load, and an empty one is compiled in its place.
[[ $TENET_REPORT && " $* " == *" --test "* ]] || exec "$@"
errors=$(mktemp)
"$@" 2> "$errors"
status=$?
cat "$errors" >&2
((status)) || exit 0

stand_in=()
for argument; do
  [[ $argument != *.rs ]] || { root=$argument argument=$TENET_CARGO_RUN/empty.rs; }
  stand_in+=("$argument")
done
"${0%/*}/log.sh" unbuilt "$(realpath --relative-to="$TENET_ROOT" "$root")" < "$errors"
touch "$TENET_CARGO_RUN/empty.rs"
exec "${stand_in[@]}"
