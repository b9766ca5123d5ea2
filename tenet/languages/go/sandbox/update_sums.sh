# `go mod tidy` sees the base's imports, so it would undo a requirement that was added or removed.
# Then `go get` does the work instead, which leaves the sums of old versions behind.
direct() { sed -nE '/\/\/ indirect|=>/d; s/^(require)?\s+(\S+) (v[0-9]\S*).*/\2@\3/p' go.mod | sort; }
wanted=$(direct)
go mod tidy && [ "$(direct)" = "$wanted" ] && exit
git checkout -q -- go.mod go.sum
[ -z "$wanted" ] || go get -- $wanted
