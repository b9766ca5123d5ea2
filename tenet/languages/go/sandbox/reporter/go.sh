#!/bin/bash -p
# Stands in for `go`, so that `go test` starts each test binary through run_binary.sh.
here=${0%/*}
PATH=${PATH//"$here:"/}
[[ $TENET_REPORT && ($1 == test || ($1 == -C && $3 == test)) ]] || exec go "$@"
run=$(mktemp -d)
export TENET_GO_RUN=$run GOFLAGS="$GOFLAGS -count=1 -exec=$here/run_binary.sh"
go "$@" | tee "$run/output"
status=${PIPESTATUS[0]}

unbuilt_packages() {
  grep -aoP 'FAIL(\t|\\t)\K\S+(?= \[(build|setup) failed\])' "$run/output" | sort -u
}

# One test file that does not compile stops its whole package. So such files are reported as
# failing to load, and the rest of the package is run without them.
[[ $* != *-coverprofile* ]] || set -- "$@" -coverprofile="$run/unused"
left_out=
while [[ $(unbuilt_packages) ]]; do
  echo "{\"Replace\": {${left_out%,}}}" > "$run/overlay.json"
  GOFLAGS="$GOFLAGS -overlay=$run/overlay.json" go "$@" &> "$run/output"
  before=$left_out
  for file in $(grep -aoP '[\w./@+-]+_test\.go(?=:\d+:\d+: )' "$run/output" | sort -u); do
    path=$(realpath -s "$file")
    [[ -f $path && $left_out != *"\"$path\""* ]] || continue
    left_out+="\"$path\": \"\","
    grep -aF "$file:" "$run/output" | "$here/log.sh" file "${path#"$TENET_ROOT"/}"
  done
  [[ $left_out != "$before" ]] || break
done
for package in $(unbuilt_packages); do
  "$here/log.sh" package "$package" < "$run/output"
done
exit "$status"
