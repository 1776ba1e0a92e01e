#!/usr/bin/env bash
# `make e2e-kind`: the e2e tests against the sidecar in a real Kueue pod. Arguments go to pytest.
# KEEP=1 leaves the cluster running.
set -euo pipefail
cd "$(dirname "$0")/.."

CERT_MANAGER=https://github.com/cert-manager/cert-manager/releases/download/v1.21.1/cert-manager.yaml
KUEUE=https://github.com/kubernetes-sigs/kueue/releases/download/v0.19.2/manifests.yaml
NODE=kindest/node:v1.34.8
CLUSTER=slicetoll-e2e
IMAGE=localhost/slicetoll:e2e STAND_IN=localhost/slicetoll-stand-in:e2e  # as in e2e/node/names.py
export PYTHON=${PYTHON:-python3} KUBECONFIG=$PWD/.cache/kind.kubeconfig

for program in curl docker kind kubectl; do
  command -v "$program" >/dev/null || { echo "Error: $program is not installed" >&2; exit 2; }
done
docker info >/dev/null 2>&1 || { echo "Error: no Docker engine answers" >&2; exit 2; }

finish() {
  local status=$?
  set +e
  ((status == 0)) || kind export logs --name $CLUSTER .cache/kind-logs
  [[ -n ${KEEP:-} ]] || kind delete cluster --name $CLUSTER
}

# wait_for NAMESPACE MANIFEST: until its webhooks admit a dry run of MANIFEST, which is later than Available.
wait_for() {
  kubectl wait deployment --all --namespace "$1" --for=condition=Available --timeout=300s
  for _ in {1..60}; do
    kubectl create --dry-run=server -f - <<<"$2" && return
    sleep 2
  done
  return 1
}

# ARGS is meant for pytest, and make would hand it down to this make.
make image IMAGE=$IMAGE ARGS=
docker build --tag $STAND_IN e2e/node/stand_ins
mkdir -p .cache
kind create cluster --name $CLUSTER --image $NODE --wait 120s
trap finish EXIT
kind load docker-image --name $CLUSTER $IMAGE $STAND_IN
# Before Kueue starts: it looks for a missing kind again only after up to two minutes.
"$PYTHON" -m e2e.node.workload_crds

kubectl apply --server-side -f $CERT_MANAGER
wait_for cert-manager '{"apiVersion": "cert-manager.io/v1", "kind": "Issuer", "metadata": {"name": "probe"},
  "spec": {"selfSigned": {}}}'
# The release has these settings as comments: Kubeflow's integrations, and the resources that Kueue is to ignore.
curl --fail --silent --show-error --location $KUEUE |
  sed -e 's|# \(- "kubeflow.org/\)|\1|' -e 's|#\(resources:\)$|\1|' \
    -e 's|#\(  excludeResourcePrefixes:\) \[\]|\1 [mig.das.com/]|' |
  kubectl apply --server-side -f -
wait_for kueue-system '{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor",
  "metadata": {"name": "probe"}}'

"$PYTHON" -m e2e.node.suite "$@"
