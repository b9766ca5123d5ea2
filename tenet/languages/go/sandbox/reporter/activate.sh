# Sourced before a test command, with this folder.
# Copies, because an installed package's files may have lost their executable bit.
if command -v go > /dev/null && install -D "$1/go.sh" "${TENET_REPORT%/*}/go/go"; then
  install "$1/run_binary.sh" "$1/log.sh" "${TENET_REPORT%/*}/go"
  export PATH="${TENET_REPORT%/*}/go:$PATH"
fi
