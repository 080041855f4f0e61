# shellcheck shell=bash
# Sourced by the scripts that need programs beyond Go. It installs only what is missing.

TOOLS=${PROBE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/probe-tools}
export PATH=$TOOLS/bin:$TOOLS/helm/bin:$PATH:$TOOLS/kubernetes/bin:/usr/sbin:/sbin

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

# conda_forge FOLDER PACKAGE...
conda_forge() {
  command -v micromamba >/dev/null || {
    echo "micromamba is needed to install ${*:2} from conda-forge" >&2
    return 1
  }
  rm -rf "${TOOLS:?}/$1"
  micromamba create -q -y -p "$TOOLS/$1" -c conda-forge "${@:2}"
}

kubernetes() {
  [[ -x $TOOLS/kubernetes/bin/kube-apiserver && -x $TOOLS/kubernetes/bin/etcd ]] || conda_forge kubernetes kubernetes-server=1.34.3 etcd
  [[ -x $TOOLS/helm/bin/helm ]] || conda_forge helm kubernetes-helm=4.2.0
}

gitea_server() {
  [[ -x $TOOLS/gitea/bin/gitea ]] || conda_forge gitea gitea=1.25.5
  export GITEA=$TOOLS/gitea/bin/gitea # not on the PATH, where its git would hide the system's
}

push_server() {
  [[ -x $TOOLS/ntfy/bin/ntfy ]] || conda_forge ntfy ntfy=2.21.0
  export NTFY=$TOOLS/ntfy/bin/ntfy
}

mail_server() {
  [[ -x $TOOLS/mailpit/bin/mailpit ]] || conda_forge mailpit mailpit=1.30.1
  export MAILPIT=$TOOLS/mailpit/bin/mailpit
}

# Debian's PostgreSQL would start a cluster of its own, and Debian 12's Node.js is too old for Vendure.
vendure_shop() {
  export VENDURE=$TOOLS/vendure
  [[ -f $VENDURE/shop/node_modules/.package-lock.json ]] && return # npm writes this file last
  conda_forge vendure postgresql=18.6 nodejs=22
  PATH=$VENDURE/bin:$PATH npm install --silent --ignore-scripts --no-audit --prefix "$VENDURE/shop" @vendure/core@3.7.3 pg@8.23.1
}

# An accessibility checker, and a client that was written for Statuspage's API.
node_packages() {
  export NODE_PATH=$TOOLS/node/node_modules
  command -v npm >/dev/null || debian nodejs npm
  [[ -d $NODE_PATH/axe-core && -d $NODE_PATH/statuspage.io ]] ||
    npm install --silent --ignore-scripts --prefix "$TOOLS/node" axe-core@4.14.1 statuspage.io@3.3.8
}

# An OpenID Connect provider. It needs the Node.js that Vendure runs on.
identity_provider() {
  vendure_shop
  export OIDC_PROVIDER=$TOOLS/oidc/node_modules/oidc-provider
  grep -qs '"version": "9.16.1"' "$OIDC_PROVIDER/package.json" ||
    PATH=$VENDURE/bin:$PATH npm install --silent --ignore-scripts --no-audit --prefix "$TOOLS/oidc" oidc-provider@9.16.1
}

# The server of the version that probe embeds. It is built as probe is, so that the two share what has been compiled.
nats_server() {
  local module=github.com/nats-io/nats-server/v2
  [[ $("$TOOLS/bin/nats-server" --version 2>/dev/null) == "nats-server: $(go list -m -f '{{.Version}}' $module)" ]] ||
    CGO_ENABLED=0 go build -trimpath -o "$TOOLS/bin/nats-server" $module
}

linter() {
  local version=2.15.0
  [[ $(golangci-lint version 2>/dev/null) == *" $version "* ]] ||
    GOBIN=$TOOLS/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
}

api_differ() {
  local version=v0.0.0-20261113113407-e3970619a1a4
  [[ $(go version -m "$TOOLS/bin/apidiff" 2>/dev/null) == *"$version"* ]] ||
    GOBIN=$TOOLS/bin go install "golang.org/x/exp/cmd/apidiff@$version"
}

workflow_linter() {
  local version=v1.7.12
  [[ $("$TOOLS/bin/actionlint" -version 2>/dev/null) == "$version"$'\n'* ]] ||
    GOBIN=$TOOLS/bin go install "github.com/rhysd/actionlint/cmd/actionlint@$version"
}
