# Sourced before a test command, with this folder and the session's home.
export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
# A script may replace PYTHONPATH, so the session's own Python environments get a .pth file too:
# the user site of any Python 3, and the usual places of a virtualenv.
mkdir -p "$2"/.local/lib/python3.{8..20}/site-packages
for site in "$2"/{*,.[!.]*,.local/share/*/*,.cache/*/*/*}/lib/py*/site-packages \
  {"$TENET_ROOT",.,./*}/{*env*,.venv*,.tox/*,.nox/*}/lib/py*/site-packages; do
  [ ! -d "$site" ] || printf '%s\nimport tenet_hooks\n' "$1" > "$site/tenet_hooks.pth"
done 2> /dev/null
