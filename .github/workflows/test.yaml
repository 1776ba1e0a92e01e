name: test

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
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - run: make test
    - run: make e2e ARGS="-m slow"

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: helm/kind-action@v1
      with:
        version: v0.32.0
        kubectl_version: v1.34.3
        install_only: true
    - run: make e2e-kind
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: kind-logs
        path: .cache/kind-logs
        include-hidden-files: true
