name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: docker/setup-qemu-action@v3
    - uses: docker/setup-buildx-action@v3
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
    - name: Check that the tag is the version
      run: test "$GITHUB_REF_NAME" = "v$(make --silent version)"
    - run: make test
    - name: Publish
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        version=${GITHUB_REF_NAME#v}
        image=ghcr.io/${GITHUB_REPOSITORY,,}:$version
        make release IMAGE="$image"
        make image IMAGE="$image" DOCKER='docker buildx' ARGS='--platform linux/amd64,linux/arm64 --push'
        awk -v version="$version" '/^## / { inside = $2 == version; next } inside' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
        gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" dist/*
