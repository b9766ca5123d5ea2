# compiling the Rust dependencies
target=$(cargo metadata --no-deps --format-version 1 2> /dev/null | grep -oP '"target_directory":"\K[^"]+')
if [ -n "$target" ] && [ ! -e "$target" ]; then
  cargo test --workspace --no-run > /dev/null 2>&1
  # An eval must never find a program that was built from another tree.
  rm -rf "$target/debug/examples"
  find "$target/debug" -maxdepth 1 -type f -delete 2> /dev/null
fi
# Cargo trusts modification times, which say nothing across trees. Without their fingerprints the
# repository's own packages are always compiled again, and rustc reuses only what is unchanged.
for package in "$@"; do
  find "$target" -type d -regextype posix-extended -regex ".*/\.fingerprint/$package-[0-9a-f]{16}" \
    -prune -exec rm -rf {} + 2> /dev/null
done
true
