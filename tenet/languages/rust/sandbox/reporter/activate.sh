# Sourced before a test command, with this folder.
# Copies, because an installed package's files may have lost their executable bit.
if command -v cargo > /dev/null && install -D "$1/cargo.sh" "${TENET_REPORT%/*}/rust/cargo"; then
  install "$1/rustc.sh" "$1/run_binary.sh" "$1/log.sh" "${TENET_REPORT%/*}/rust"
  export PATH="${TENET_REPORT%/*}/rust:$PATH"
fi
