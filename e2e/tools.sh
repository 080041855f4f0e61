# shellcheck shell=bash
# Sourced by the scripts that need programs beyond Go. It installs only what is missing.

TOOLS=${PROBE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/probe-tools}
export PATH=$TOOLS/bin:$PATH:$TOOLS/kubernetes/bin:/usr/sbin:/sbin

# debian PACKAGE...
debian() {
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

kubernetes() {
  [[ -x $TOOLS/kubernetes/bin/kube-apiserver && -x $TOOLS/kubernetes/bin/etcd ]] && return
  command -v micromamba >/dev/null || {
    echo "micromamba is needed to install kube-apiserver and etcd from conda-forge" >&2
    return 1
  }
  rm -rf "$TOOLS/kubernetes"
  micromamba create -q -y -p "$TOOLS/kubernetes" -c conda-forge kubernetes-server=1.34.3 etcd
}

# An accessibility checker, and a client that was written for Statuspage's API.
node_packages() {
  export NODE_PATH=$TOOLS/node/node_modules
  command -v npm >/dev/null || debian nodejs npm
  [[ -d $NODE_PATH/axe-core && -d $NODE_PATH/statuspage.io ]] ||
    npm install --silent --ignore-scripts --prefix "$TOOLS/node" axe-core@4.14.1 statuspage.io@3.3.8
}

linter() {
  local version=2.15.0
  [[ $(golangci-lint version 2>/dev/null) == *" $version "* ]] ||
    GOBIN=$TOOLS/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}
