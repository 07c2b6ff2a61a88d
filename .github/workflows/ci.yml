name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade test deploys an earlier release.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          # The last is the default: the oldest that askwire supports. `sam build` needs 3.13.
          python-version: |
            3.13
            3.11
      - run: bash .ci/run
