#!/usr/bin/env bash
# Stands first on PATH as `node`, to restore the preload where a script replaced NODE_OPTIONS.
if [[ $TENET_REPORT && $NODE_OPTIONS != *"$TENET_PRELOAD"* ]]; then
  export NODE_OPTIONS="$NODE_OPTIONS $TENET_PRELOAD"
fi
exec "$(PATH=${PATH##*"${0%/*}":} command -v node)" "$@"
