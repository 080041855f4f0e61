#!/usr/bin/env bash
# Runs the end-to-end tests in namespaces of their own. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/.."
source e2e/tools.sh

debian git iproute2 haproxy nginx-light libtomcat10-embed-java prometheus prometheus-alertmanager chromium fonts-inter systemd
debian python3-feedparser python3-dkim python3-icalendar
debian libspring-web-servlet-java libjetty9-java libjackson2-databind-java
command -v javac >/dev/null || debian default-jdk-headless
kubernetes
gitea_server
mail_server
push_server
nats_server
vendure_shop
identity_provider
node_packages

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go build -trimpath -o "$work/probe" ./cmd/probe # static, as in the image
go vet -tags e2e ./e2e # also downloads what the tests import, while there is still a network
cat /etc/hosts e2e/testdata/hosts >"$work/hosts"

# lane runs tests in namespaces of their own. Those that run in parallel mostly wait, so there may be more of them than cores.
lane() {
  local as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  HOSTS=$work/hosts PATH=$work:$PATH unshare --net --mount --uts "${as_root[@]}" bash -ec '
    mount --bind "$HOSTS" /etc/hosts
    ip link set lo up
    for host in 2 3 4; do ip address add "10.244.0.$host/32" dev lo; done
    exec go test -tags e2e -count=1 -parallel 8 -timeout 35m -v ./e2e "$@"' bash "$@"
}

if (($# > 0)); then
  lane "$@"
  exit
fi

# These take minutes each, one after another, and mostly wait. They run beside the rest, which halves the time.
long='^Test(.*Tomcat|Vendure|Faults$|TwoHundredKills$|OneIncidentFollowsKubernetes)'
lane -run "$long" >"$work/long.log" 2>&1 &
beside=$!
status=0
lane -skip "$long" || status=$?
wait "$beside" || status=$?
cat "$work/long.log"
exit "$status"
