version: "2"

run:
  build-tags: [e2e, fixture]
  timeout: 20m

linters:
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G115 # conversions of counts and durations, which are bounded
        - G404 # math/rand is for jitter; ids and tokens use crypto/rand
    misspell:
      locale: ""
  exclusions:
    rules:
      # Tests start programs and call servers at paths and addresses that they chose themselves.
      - path: _test\.go|internal/testkit/
        linters: [gosec]
      # probetest.Fetch closes the body that it returns.
      - path: _test\.go|internal/testkit/probetest/
        linters: [bodyclose]
      # The demo shop's ingress passes a path on to an address of its own.
      - path: internal/cli/demo/shop/
        text: G704

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/probe/probe]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
