# Sourced before a test command, with this folder, the repository's root and the session's home.
export TENET_ROOT=$2 TENET_REPORT=$1/report.jsonl
export GOFLAGS="${GOFLAGS:+$GOFLAGS }-v"

export TENET_PRELOAD="--require \"$1/node/preload.cjs\""
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$TENET_PRELOAD"
if command -v node > /dev/null; then
  export PATH="$1/bin:$PATH"
fi

export PYTHONPATH="$1/python${PYTHONPATH:+:$PYTHONPATH}"
# A script may replace PYTHONPATH, so the session's own Python environments get a .pth file too.
while IFS= read -r site; do
  mkdir -p "$site" && printf '%s\nimport tenet_hooks\n' "$1/python" > "$site/tenet_hooks.pth"
done 2> /dev/null < <(
  HOME=$3 PYTHONUSERBASE= python3 -I -c 'import site; print(site.getusersitepackages())' 2> /dev/null
  find "$3" "$2" -maxdepth 7 \( -name node_modules -o -name .git \) -prune \
    -o -type d -path '*/lib/py*/site-packages' -print -prune 2> /dev/null
)
