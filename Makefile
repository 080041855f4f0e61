SHELL := bash

FUZZTIME ?= 30s
SEEDS ?= 10000

.PHONY: build test race lint crd promises e2e gate-clients simulate simulate-faults outages bench fuzz image browser-image dist

build: ## bin/probe, static
	CGO_ENABLED=0 go build -trimpath -o bin/probe ./cmd/probe

# -race also checks unsafe pointers. SQLite is translated from C, and is full of them, so that check is off for it.
RACE := -race -gcflags='modernc.org/...=-d=checkptr=0' -timeout 20m
# These play hours of virtual time or thousands of trials, which takes many minutes under the race detector.
SLOW := /internal/(app|app/runner|evidence/shared)$$

test: ## everything that needs only Go, and all but the slowest packages under the race detector
	go test $(RACE) $$(go list ./... | grep -Ev '$(SLOW)')
	go test $$(go list ./... | grep -E '$(SLOW)')

race: ## the same, all under the race detector
	go test $(RACE) ./...

lint: ## also checks the GitHub workflow, and compares the exported API with the released one
	go build ./...
	go vet -tags e2e,fixture,gateclients ./...
	source e2e/tools.sh && linter && golangci-lint run ./...
	source e2e/tools.sh && workflow_linter && actionlint .github/workflows/*.yml
	.ci/api

crd: ## the Journey resource's definition, after a change to a journey's keys
	go run ./cmd/probe schema --crd >deploy/crds/journeys.yaml
	cp deploy/crds/journeys.yaml deploy/helm/probe/files/

promises: ## at a release: records what HEAD offers, which every later commit must keep
	@git diff --quiet HEAD || { echo "make promises records HEAD; commit your changes first" >&2; exit 2; }
	.ci/api
	go test ./cmd/probe -count=1 -run '^TestReleased' -record-release
	.ci/api record HEAD

e2e: ## against real programs, which it installs; needs Debian or Ubuntu, and micromamba
	e2e/run.sh
	e2e/install.sh
	e2e/dist.sh

gate-clients: ## the gate, driven by the client code of Argo Rollouts and Flagger, which takes minutes to build
	for client in argo flagger; do go build -C e2e/testdata/$$client -o "$(CURDIR)/bin/clients/$$client" . || exit; done
	PATH="$(CURDIR)/bin/clients:$$PATH" e2e/run.sh -tags e2e,gateclients -run TestGateWithTheClients

simulate: ## the detection table in docs/alerting.md
	go test ./alerting -run 'Detection|FalseIncidents|TotalOutageIsCalled' -v -timeout 1h -trials 2000 -noise-days 15

simulate-faults: ## the whole monitor under SEEDS stories of faults; see docs/simulation.md
	set -o pipefail; go test ./internal/testkit/simulation -run Promises -v -timeout 4h -seeds $(SEEDS) | grep -Ev '^=== |--- PASS'

outages: ## how often the likely cause is right; see docs/outages.md
	set -o pipefail; go test ./internal/testkit/outages -run TestOutages -v -open -held-back | grep -Ev '^=== |--- PASS'

bench: ## ARGS goes to the benchmark
	go run ./bench $(ARGS)

fuzz: ## every Fuzz function, for FUZZTIME each
	@set -eo pipefail; \
	for folder in $$(git grep -l --untracked '^func Fuzz' -- '*_test.go' | xargs -rn1 dirname | sort -u); do \
	  names=$$(go test -list '^Fuzz' "./$$folder" | sed -n '/^Fuzz/p'); \
	  for name in $$names; do \
	    echo "== $$folder $$name"; \
	    go test -run '^$$' -fuzz "^$$name\$$" -fuzztime '$(FUZZTIME)' "./$$folder"; \
	  done; \
	done

image: ## stamped with VERSION
	buildah bud --format docker --build-arg VERSION='$(VERSION)' -t probe .

browser-image: ## the same with Chromium
	buildah bud --format docker --build-arg VERSION='$(VERSION)' --target browser -t probe:browser .

dist: ## archives and checksums in dist/; takes VERSION, and PLATFORMS such as "linux/amd64 darwin/arm64"
	deploy/dist.sh
