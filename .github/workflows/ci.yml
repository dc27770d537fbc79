name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ${{ matrix.system || 'ubuntu-latest' }}
    defaults:
      run:
        shell: bash
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", script: .ci/run }
          - { python: "3.11", script: scripts/check-lowest }
          - { python: "3.11", script: scripts/check-install --git }
          - { python: "3.14", script: scripts/check }
          # Neither of these two has been run yet.
          - { python: "3.11", script: scripts/check, system: windows-latest }
          - { python: "3.11", script: scripts/check, system: macos-latest }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq redis-server
      - run: ${{ matrix.script }}
