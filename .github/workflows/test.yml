# Runs the tests natively on each system. The linters, the emulators and the checks against other software are in .ci/run.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        go: ["1.26"]
        include:
          - os: ubuntu-latest
            go: stable
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: ${{ matrix.go }}
      # Ubuntu's runners have a Chromium, but deny it the namespaces for its sandbox.
      - run: go test -timeout 30m -skip TestChromium ./...
