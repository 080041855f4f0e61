SHELL := bash

.PHONY: build test lint e2e simulate image

build: ## bin/probe, static
	CGO_ENABLED=0 go build -trimpath -o bin/probe ./cmd/probe

test: ## everything that needs only Go, under the race detector
	go test -race ./...

lint:
	go build ./...
	go vet -tags e2e ./...
	source e2e/tools.sh && linter && golangci-lint run ./...

e2e: ## against real programs, which it installs; needs Debian or Ubuntu, and micromamba
	e2e/run.sh
	e2e/install.sh

simulate: ## the detection table in docs/alerting.md
	go test ./alerting -run 'Detection|FalseIncidents' -v -timeout 1h -trials 2000 -noise-days 2

image:
	buildah bud --format docker -t probe .
