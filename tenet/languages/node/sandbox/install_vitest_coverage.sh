# installing vitest's coverage provider
set -e
cd "$folder"
vitest=$(dirname "$(node -p "require.resolve('vitest/package.json')")")
version=$(node -p "require('vitest/package.json').version")
# cover.py makes the same choice.
case $version in 0.* | 1.* | 2.* | 3.0.* | 3.1.*) name=coverage-istanbul ;; *) name=coverage-v8 ;; esac
node -e "require.resolve('@vitest/$name/package.json')" 2>/dev/null && exit
tool=$HOME/.tenet/vitest-$version
if [ ! -d "$tool" ]; then
  mkdir -p "$tool"
  (cd "$tool" && npm install --prefix . --legacy-peer-deps --ignore-scripts "@vitest/$name@$version")
  ln -s "$vitest" "$tool/node_modules/vitest"
fi
# Vitest looks beside itself, or from the project's folder, depending on its version.
for modules in "$(dirname "$vitest")" node_modules; do
  mkdir -p "$modules/@vitest"
  ln -sfn "$tool/node_modules/@vitest/$name" "$modules/@vitest/$name"
done
