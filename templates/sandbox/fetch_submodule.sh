# Fetches $COMMIT from $URL, and writes it and its files to $PACK.
set -eo pipefail
export GIT_ALLOW_PROTOCOL=https:http:git GIT_TERMINAL_PROMPT=0 GIT_CONFIG_NOSYSTEM=1
export GIT_HTTP_LOW_SPEED_LIMIT=1 GIT_HTTP_LOW_SPEED_TIME=60
git init -q --bare --template= fetched
cd fetched
# Some servers give out only branches and tags, or no shallow history.
git fetch -q --depth=1 -- "$URL" "$COMMIT" || git fetch -q --tags -- "$URL" '+refs/heads/*:refs/heads/*'
{ echo "$COMMIT"; git rev-list --objects "$COMMIT^{tree}"; } | git pack-objects -q --stdout > "$PACK"
