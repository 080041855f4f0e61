#!/usr/bin/env bash
# Builds a release archive for each platform, and their checksums. make dist runs it.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "make dist: $*" >&2
  exit 2
}

version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo "0.0.0-g$(git describe --always --dirty --exclude '*')")}
version=${version#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ && $version != 0.0.0-g ]] ||
  fail "the version is \"$version\"; give one such as VERSION=1.2.0"
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
for platform in "${platforms[@]}"; do
  [[ $platform =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "PLATFORMS has \"$platform\"; it takes linux or darwin with amd64 or arm64, as in linux/arm64"
done
tar=$(command -v gtar || command -v tar)
[[ $("$tar" --version) == *GNU* ]] || fail "GNU tar is needed"

out=${DIST:-dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# With the commit's time on every file, the same commit and Go give the same archive.
time=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 0)}

for platform in "${platforms[@]}"; do
  name=probe_${version}_${platform/\//_}
  mkdir "$work/$name"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X $(go list -m)/internal/version.stamped=$version" -o "$work/$name/probe" ./cmd/probe
  cp -R README.md CONTRIBUTING.md config.example.yaml docs deploy examples "$work/$name"
  "$tar" -C "$work" --exclude dist.sh --exclude '*_test.yml' --sort=name --mtime="@$time" --owner=0 --group=0 --numeric-owner \
    --mode=u=rwX,go=rX -c "$name" | gzip -9n >"$work/$name.tar.gz"
done

sums=probe_${version}_checksums.txt
(cd "$work" && if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi) >"$work/$sums"
mkdir -p "$out"
mv "$work"/*.tar.gz "$work/$sums" "$out"
cat "$out/$sums"
