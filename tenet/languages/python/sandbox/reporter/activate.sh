# Sourced before a test command, with this folder and the session's home.
export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
# A script may replace PYTHONPATH, so the session's own Python environments get a .pth file too.
while IFS= read -r site; do
  mkdir -p "$site" && printf '%s\nimport tenet_hooks\n' "$1" > "$site/tenet_hooks.pth"
done 2> /dev/null < <(
  HOME=$2 PYTHONUSERBASE= python3 -I -c 'import site; print(site.getusersitepackages())' 2> /dev/null
  find "$2" "$TENET_ROOT" -maxdepth 7 \( -name node_modules -o -name .git \) -prune \
    -o -type d -path '*/lib/py*/site-packages' -print -prune 2> /dev/null
)
