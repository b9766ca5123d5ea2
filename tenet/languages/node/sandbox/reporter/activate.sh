# Sourced before a test command, with this folder.
export TENET_PRELOAD="--require \"$1/preload.cjs\""
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$TENET_PRELOAD"
[ -z "$TENET_CALLS" ] || NODE_OPTIONS+=" --require \"$1/calls.cjs\""
# A copy, because an installed package's files may have lost their executable bit.
if command -v node > /dev/null && install -D "$1/node.sh" "${TENET_REPORT%/*}/bin/node"; then
  export PATH="${TENET_REPORT%/*}/bin:$PATH"
fi
