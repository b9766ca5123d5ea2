# installing coverage.py
set -e
python=$(python3 -c 'import sys; print(sys.executable)')
uv pip install -q --python "$python" --target "$HOME/.tenet/coverage" 'coverage[toml]>=7.6'
[ -d "$HOME/venv" ] && exit
# Subprocesses are traced through a file in site-packages, so put a writable one over this Python's.
uv venv -q --python "$python" "$HOME/venv"
"$python" -c 'import site; print("import site;", *(f"site.addsitedir({p!r});" for p in [*site.getsitepackages(), site.getusersitepackages()]))' \
  > "$(echo "$HOME"/venv/lib/*/site-packages)/machine.pth"
