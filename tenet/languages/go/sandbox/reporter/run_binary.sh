#!/bin/bash -p
# Runs one package's test binary in the package's folder, and reports what it printed.
[[ $TENET_REPORT ]] || exec "$@"
package=$(go list -e .)
own=$TENET_GO_RUN/$(md5sum <<< "$PWD" | cut -c-32)
mkdir "$own" 2> /dev/null || exit 0 # it has already run
binary=(env -u TENET_REPORT "$@" -test.failfast=false)

# Since 1.20, Go can mark its own lines, which tells them from what the code prints.
mode=true pattern=. show=(grep -avP '^(=== [A-Z]+ | *--- (PASS|SKIP): )')
! grep -qa test2json "$1" || mode=test2json
for flag; do
  case $flag in
    -test.run=?*) pattern=${flag#*=} ;;
    -test.v | -test.v=true | -test.v=test2json) show=(cat) ;;
    -test.list=* | -test.fuzz=*) exec "${binary[@]}" ;;
  esac
done
marks=(tr -d '\026')
[[ $* != *-test.v=test2json* ]] || marks=(cat)

run() {
  "${binary[@]}" -test.v=$mode "$@" 2>&1 | tee -a "$own/output" | "${marks[@]}" | "${show[@]}"
  return "${PIPESTATUS[0]}"
}
listed() { "${binary[@]}" -test.list="${pattern%%/*}" 2>&1 | grep -axP '(Test|Example|Fuzz)\S*'; }
not_started() { listed | grep -vxFf <(grep -aoP '=== RUN +\K[^/\s]+' "$own/output") | paste -sd'|'; }

run
status=$?
# A panic or an exit ends the binary, so the tests that it never reached are run afterwards.
last=$status
while ((last)) && rest=$(not_started) && [[ $rest && $rest != "$tried" ]]; do
  tried=$rest
  run -test.run="^($rest)\$${pattern#"${pattern%%/*}"}"
  last=$?
done

# Without marks, only the tests that the binary itself lists are believed.
names=$([[ $mode == test2json ]] || listed)
defined=$(grep -HaoP '^func \K(Test|Example|Fuzz)\w*' -- *_test.go)
folder=$(realpath --relative-to="$TENET_ROOT" .)
"${0%/*}/log.sh" binary "$package" "$folder" "$status" "$mode" "$names" "$defined" < "$own/output"
exit "$status"
