# Setup's commands are run again to build a candidate. Only their installing is left out.
unless_installing() {
  case "$2 $3 $4" in
    "  " | ci\ * | i\ * | install\ * | add\ * | sync\ * | lock\ * | venv\ * | --frozen* | --immutable*) ;;
    "pip install "* | "-m pip install" | "-m venv "*) ;;
    *) command "$@" ;;
  esac
}
export -f unless_installing
for tool in npm pnpm yarn pip pip3 uv poetry pdm pipenv; do
  eval "$tool() { unless_installing $tool \"\$@\"; }; export -f $tool"
done
for tool in python python3; do
  eval "$tool() { if [[ \$1 == -m ]]; then unless_installing $tool \"\$@\"; else command $tool \"\$@\"; fi; }"
  export -f "$tool"
done
