# Sourced by every bash under a watched command, as BASH_ENV. It logs the status of each stage of
# each pipe for pipes.py. Unlike pipefail, it changes no status that the script sees.

# Runs before each simple command and at exit. Arguments: the event, the statuses of the last pipe,
# and $_, which gets its value back by being the last argument.
_tenet_step() {
  if [[ $1 != exit && -n ${_tenet_exiting+yes} ]]; then return 0; fi
  if [[ $BASHPID != "$_tenet_pid" ]]; then # a new subshell, which has inherited no EXIT trap
    _tenet_forked_at=$_tenet_step _tenet_pid=$BASHPID
    trap -- "$_tenet_on_exit" EXIT
  elif [[ $# -gt 3 ]]; then
    local IFS=' '
    _tenet_write pipe "$$ $BASHPID $_tenet_step" "${*:2:$#-2}" "${_tenet_commands[@]}"
  fi
  if [[ $1 == exit ]]; then return 0; fi
  if [[ $BASH_COMMAND == trap*RETURN* ]]; then
    set +T # with it, functions would inherit the script's trap
    trap - DEBUG
  fi
  # A loop or a group in a pipe is such a subshell, and its first commands say what it does.
  if [[ $BASHPID != "$$" && $_tenet_step -lt _tenet_forked_at+20 ]]; then
    _tenet_write inner "$$ $BASHPID $_tenet_forked_at" 0 "${BASH_COMMAND::200}"
  fi
  _tenet_commands=("${_tenet_commands[@]:1}" "${BASH_COMMAND::200}")
  _tenet_step=$((_tenet_step + 1))
}

# One line in one write, since the stages of a pipe log at the same time.
_tenet_write() {
  local IFS=$'\x1f'
  local line="$*"
  builtin printf '%s\n' "${line//$'\n'/ }" >> "$_tenet_log" || :
}

_tenet_log=${BASH_SOURCE%/*}/log _tenet_pid=$BASHPID _tenet_forked_at=0 _tenet_step=0
_tenet_commands=('' '' '' '' '' '' '' '' '' '' '' '')
# The DEBUG trap also fires inside this one. Only a redirection runs early enough to tell it so.
_tenet_on_exit='{ _tenet_step exit "${PIPESTATUS[@]}" "$_"; } 2> "/dev/null${_tenet_exiting=}"'
# The project's own BASH_ENV, unless that is this file again, as when Tenet tests itself.
if [[ -n ${TENET_BASH_ENV-} && $TENET_BASH_ENV != */pipes.sh ]]; then . "$TENET_BASH_ENV"; fi
set -T
trap -- "$_tenet_on_exit" EXIT
trap '{ _tenet_step command "${PIPESTATUS[@]}" "$_"; } 2> /dev/null' DEBUG
