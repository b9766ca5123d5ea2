#!/usr/bin/env bash
# Stands in for `go`, so that `go test` writes a profile even when make or a script runs it.
PATH=$TENET_COVER_PATH
[ "${1-}" != -C ] || { cd "$2" && shift 2; }
[ "${1-}" = test ] || exec go "$@"

result=$(mktemp "$(dirname "$0")/run.XXXXXX")
go list -m -f '{{.Dir}}' > "$result.modules"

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
packages=$(xargs -d'\n' realpath --relative-to=. < "$result.modules" | sed 's|.*|./&/...|' | paste -sd,)
go "${own[@]}" "-coverpkg=$packages" "-coverprofile=$result.profile" "$@"
status=$?
[ -z "${wanted-}" ] || cp "$result.profile" "$wanted"
exit $status
