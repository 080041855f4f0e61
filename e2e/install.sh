#!/usr/bin/env bash
# Installs the last commit outside the checkout, with go install and as an image, and uses each as a user would.
set -euo pipefail
cd "$(dirname "$0")/.."
source e2e/tools.sh
debian buildah busybox-static ca-certificates

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q . "$work/clone"
cd "$work/clone"
go mod download

echo "== go install"
GOBIN=$work/bin go install ./cmd/probe
(cd / && "$work/bin/probe" demo --exit)

echo "== the image"
b() { buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }

# The builder is made from this machine's Go, so that no registry is needed.
builder=$(b from scratch)
b copy -q "$builder" "$(realpath "$(go env GOROOT)")" /usr/local/go
b copy -q "$builder" "$(command -v busybox)" /bin/sh
b copy -q "$builder" "$(command -v busybox)" /bin/mkdir
b copy -q "$builder" /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
b config --env PATH=/usr/local/go/bin:/bin --env HOME=/root --env GOTMPDIR=/src --env GOTOOLCHAIN=local \
  --env GOPROXY=file:///goproxy --env GOSUMDB=off "$builder"
b commit -q --rm "$builder" builder >/dev/null
b bud -q --format docker --isolation chroot --pull-never --build-arg BUILDER=builder --build-arg VERSION=0.0.0-test \
  -v "$(go env GOMODCACHE)/cache/download:/goproxy:ro" -t probe . >/dev/null

container=$(b from --pull-never probe)
mkdir -m 755 "$work/config"
cat >"$work/config/probe.yaml" <<'YAML'
listen: {admin: "127.0.0.1:19470", public: "127.0.0.1:19471"}
journeys: [{name: itself, steps: [{url: "http://127.0.0.1:19471/"}]}]
YAML
chmod 644 "$work/config/probe.yaml"
inside() { b run --isolation chroot -v "$work/config:/etc/probe:ro" "$container" -- /probe "$@"; }

[[ $(b inspect -t image -f '{{.Docker.Config.User}} {{.Docker.Config.Healthcheck.Test}}' probe) == "65532:65532 [CMD /probe health]" ]]
[[ $(inside version) == "probe 0.0.0-test" ]]
inside demo --exit
if inside health 2>/dev/null; then
  echo "the health check passes with no probe running" >&2
  exit 1
fi

buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs \
  run --isolation chroot -v "$work/config:/etc/probe:ro" "$container" -- /probe run 2>"$work/run.log" &
running=$!
trap 'kill "$running"; wait; rm -rf "$work"' EXIT
for _ in $(seq 60); do
  inside health 2>/dev/null && break
  sleep 0.5
done
inside health
inside check
