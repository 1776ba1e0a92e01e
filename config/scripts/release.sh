#!/usr/bin/env bash
# `make release`: write the wheel, the chart's package and the kustomize manifests into a new folder, with checksums.
# The chart and the manifests name IMAGE, if it is given.
set -euo pipefail
# shellcheck source=config/scripts/common.sh
source "$(dirname "$0")/common.sh"
: "${PYTHON:=python3}" "${IMAGE:=}"

[[ $IMAGE =~ ^([A-Za-z0-9][A-Za-z0-9._/:@-]*)?$ ]] ||
  refuse "IMAGE must name an image, such as registry.example/slicetoll:TAG"
[[ ! -e $1 ]] || refuse "$1 exists already; remove it, so that no earlier file is released"
command -v helm >/dev/null || refuse "helm is not installed"
version=$("$config/scripts/version.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

manifests=slicetoll-$version-kustomize
mkdir "$work/out" "$work/$manifests"
cp -R "$config"/{base,components,controller,default,rbac,sidecar} "$work/$manifests"
cp -R "$config/chart" "$work/chart"
if [[ -n $IMAGE ]]; then
  find "$work/$manifests" "$work/chart/values.yaml" -name '*.yaml' \
    -exec sed -i.orig -E "s#image: (slicetoll:dev|\"\")\$#image: \"$IMAGE\"#" {} +
  find "$work" -name '*.orig' -delete
fi

"$PYTHON" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work/out" "$config/.."
helm package "$work/chart" --destination "$work/out" >/dev/null
tar -czf "$work/out/$manifests.tar.gz" -C "$work" "$manifests"
(cd "$work/out" && sha256sum slicetoll-* >SHA256SUMS)
mv "$work/out" "$1"
ls "$1"
