#!/bin/bash -p
# Stands in for `cargo`, so that every test target is compiled and run, whichever of them fail.
here=${0%/*}
PATH=${PATH//"$here:"/}
before=()
while [[ $1 == [+-]* ]]; do before+=("$1"); shift; done
case ${TENET_REPORT:+$1}:$2 in
  test:* | t:*) before+=("$1"); shift ;;
  nextest:run) before+=("$1" "$2"); shift 2 ;;
  *) exec cargo "${before[@]}" "$@" ;;
esac
[[ " $* " == *" --no-"@(fail-fast|run)" "* ]] || before+=(--no-fail-fast)
# A quiet run would not name its doctests.
arguments=()
for each in "${before[@]}" "$@"; do [[ $each == @(-q|--quiet) ]] || arguments+=("$each"); done

run=$(mktemp -d)
workspace=$(dirname "$(cargo locate-project --workspace --message-format plain 2> /dev/null)")
host=$(rustc -vV | sed -n 's/^host: //p' | tr 'a-z-' 'A-Z_')
export TENET_CARGO_RUN=$run TENET_CARGO_WORKSPACE=$workspace RUSTC_WRAPPER=$here/rustc.sh
export "CARGO_TARGET_${host}_RUNNER=$here/run_binary.sh"
cargo "${arguments[@]}" | tee "$run/output"
status=${PIPESTATUS[0]}

# Doctests have no log of their own. Each runs in a process whose output rustdoc keeps to itself.
folder=$(realpath --relative-to="$TENET_ROOT" "$workspace")
"$here/log.sh" doctests "$folder" < "$run/output"
# Without its empty stand-in, a target that did not compile is compiled again the next time.
rm "$run/empty.rs" 2> /dev/null && status=101
exit "$status"
