#!/usr/bin/env bash
# Stands in for `go`, so that `go test` writes a profile even when make or a script runs it.
PATH=$TENET_COVER_PATH
[ "${1-}" = test ] || exec go "$@"

result=$(mktemp "$(dirname "$0")/run.XXXXXX")
module=$(dirname "$(go env GOMOD)")
echo "$module" > "$result.module"

# Tenet's flags come last, so that they win. What follows -args belongs to the tests.
own=()
while [ $# -gt 0 ] && [ "$1" != -args ] && [ "$1" != -- ]; do
  case $1 in
    -coverprofile=* | --coverprofile=*) wanted=${1#*=} ;;
    -coverprofile | --coverprofile) wanted=${2-} ;;
  esac
  own+=("$1")
  shift
done
packages=$(realpath --relative-to=. "$module")/...
go "${own[@]}" "-coverpkg=$packages" "-coverprofile=$result.profile" "$@"
status=$?
[ -z "${wanted-}" ] || cp "$result.profile" "$wanted"
exit $status
