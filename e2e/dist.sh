#!/usr/bin/env bash
# Makes this machine's release archive, and checks it as someone who downloads it would.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
platform=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
name=probe_1.2.3-rc.1_${platform/\//_}

echo "== the archive"
for out in first again; do
  make -s dist VERSION=v1.2.3-rc.1 PLATFORMS="$platform" DIST="$work/$out"
done
diff -r "$work/first" "$work/again"
for mistake in VERSION=latest PLATFORMS=windows/amd64; do
  if make -s dist "$mistake" DIST="$work/never" 2>"$work/error" || [[ -e $work/never ]]; then
    echo "make dist accepts $mistake" >&2
    exit 1
  fi
  grep -qF "\"${mistake#*=}\"" "$work/error"
done

cd "$work/first"
sha256sum --strict -c probe_1.2.3-rc.1_checksums.txt
tar -xzf "$name.tar.gz"
cd "$name"
[[ $(./probe version) == "probe 1.2.3-rc.1" ]]
./probe validate -c config.example.yaml
ls docs/deploying.md deploy/{helm/probe/Chart.yaml,systemd/probe.service,prometheus/{health,locations,fleet}.yml,grafana/probe.json} >/dev/null
