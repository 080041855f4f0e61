name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v[0-9]*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: make ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [test, lint]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          # go.mod names the oldest patch that works. This takes the newest.
          go-version: "1.26"
          check-latest: true
      - run: go mod tidy -diff
        if: matrix.target == 'lint'
      # Some tests make a network of their own, in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        if: matrix.target == 'test'
      - run: make ${{ matrix.target }}
      - run: make simulate-faults SEEDS=300
        if: matrix.target == 'test'

  dist:
    name: make dist
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # a release is built from source alone
      - run: make dist
        env:
          VERSION: ${{ github.ref_name }}
      # The archives stay with the run. Publishing them would need the permission to write.
      - uses: actions/upload-artifact@v6
        with:
          name: probe-${{ github.ref_name }}
          path: dist/
          if-no-files-found: error
