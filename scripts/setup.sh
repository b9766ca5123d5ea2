#!/usr/bin/env bash
# Installs what Tenet needs and doesn't find. With `test`, also what its tests need.
set -euo pipefail
cd "$(dirname "$0")/.."

purpose=${1:-run}
uv_version=$(sed -n '/^name = "uv"/{n;s/[^0-9.]//gp;}' uv.lock)
uv_folder=.tools/uv-$uv_version
uv=$uv_folder/bin/uv

say() { echo "$*" >&2; }
fail() { say "$* See docs/install.md."; exit 1; }
have() { command -v "$1" >/dev/null; }
have_pip() { "$1" -m pip --version >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

missing_packages() {
    have git || echo git
    have bwrap || echo bubblewrap
    have unshare || echo util-linux
    have mount || echo mount
    have slirp4netns || echo slirp4netns
    have nft || [ -x /usr/sbin/nft ] || echo nftables
    have redis-server || echo redis-server
    if [ ! -x "$uv" ] && ! have_pip python3 && ! have_pip /usr/bin/python3; then
        echo python3-pip ca-certificates
    fi
    if [ "$purpose" = test ]; then
        have initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || echo postgresql
        have node || echo nodejs
        have npm || echo npm
        have go || echo golang-go
        have cargo || echo cargo
        have chromium || echo chromium
    fi
}

install_packages() {
    have apt-get || fail "Install these, or your system's equivalents, and try again: $*."
    [ "$(id -u)" = 0 ] || have sudo || fail "Run 'apt-get install $*' as root, and try again."
    say "Installing $*"
    # One unreachable third-party source shouldn't stop packages that come from the others.
    as_root apt-get -qq update >&2 || say "Some package lists could not be updated."
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null
    # Debian starts the servers that it installs. Tenet and its tests run private ones.
    for package in "$@"; do
        if [[ -d /run/systemd/system && $package =~ ^(redis-server|postgresql)$ ]]; then
            as_root systemctl --quiet disable --now "$package"
        fi
    done
}

install_uv() {
    local python=python3
    have_pip "$python" || python=/usr/bin/python3
    say "Installing uv $uv_version into .tools/"
    PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=false PIP_USER=false \
        "$python" -m pip install --quiet --disable-pip-version-check --only-binary :all: \
        --upgrade --target "$uv_folder" "uv==$uv_version"
}

install_python_packages() {
    # --inexact leaves the development tools in place, so `make demo` doesn't undo `make test`.
    local scope=(--no-dev --inexact)
    [ "$purpose" = test ] && scope=()
    [ -d .venv ] || say "Installing Python packages into .venv/"
    # Where PYTHONDONTWRITEBYTECODE is set, every process would compile its imports anew.
    # The distribution's Python comes first, since pyenv builds its own without optimizations.
    env -u VIRTUAL_ENV UV_PROJECT_ENVIRONMENT=.venv PATH="/usr/bin:$PATH" \
        "$uv" sync --quiet --locked --compile-bytecode "${scope[@]}"
    .venv/bin/python -m compileall -q app jobs tenet
}

install_oracles() {
    # npm writes this file last, so an install that was cut short is done again.
    [ tests/oracles/node_modules/.package-lock.json -nt tests/oracles/package-lock.json ] && return
    say "Installing GitHub's API description into tests/oracles/"
    (cd tests/oracles && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error)
}

check_apparmor() {
    # Only `tenet` can tell whether Ubuntu's rule stops it, since the profile is attached to its path.
    grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns || return 0
    .venv/bin/tenet doctor --sandbox
}

[ "$(uname)" = Linux ] || fail "Tenet's sandbox needs Linux: use a virtual machine or a container."
read -ra packages <<<"$(missing_packages | xargs)"
[ ${#packages[@]} = 0 ] || install_packages "${packages[@]}"
[ -x "$uv" ] || install_uv
install_python_packages
if [ "$purpose" = test ]; then install_oracles; else check_apparmor; fi
