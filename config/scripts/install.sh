#!/usr/bin/env bash
# `make install`: install or upgrade the sidecar. A failed install is removed; a failed upgrade is put back.
set -euo pipefail
# shellcheck source=config/scripts/common.sh
source "$(dirname "$0")/common.sh"

: "${PYTHON:=python3}" "${TIMEOUT:=300}" "${COMPONENTS:=}"
settings=${CONFIG:-$config/default/settings.yaml}
COMPONENTS=${COMPONENTS//,/ }
stamp=$(date +%s)-$$
pod=.spec.template.spec

apply() { kubectl apply --server-side --field-manager=slicetoll --force-conflicts "$@"; }

derive() { "$PYTHON" -m admission.commands.derive "$1" --config "$settings" "${@:2}"; }

# has WORD LIST
has() { [[ " $2 " == *" $1 "* ]]; }

check_input() {
  local component
  [[ ${IMAGE:-} =~ ^[A-Za-z0-9][A-Za-z0-9._/:@-]*$ ]] ||
    refuse "IMAGE must name an image that the cluster can pull, such as IMAGE=registry.example/slicetoll:0.1.0"
  [[ $TIMEOUT =~ ^[1-9][0-9]*$ ]] || refuse "TIMEOUT must be a number of seconds, such as TIMEOUT=300"
  for component in $COMPONENTS; do
    [[ $component =~ ^(advertise|no-advertise|prometheus)$ ]] ||
      refuse "COMPONENTS takes advertise, no-advertise and prometheus, not $component"
  done
  if has advertise "$COMPONENTS" && has no-advertise "$COMPONENTS"; then
    refuse "COMPONENTS has both advertise and no-advertise"
  fi
  "$PYTHON" -m admission serve --check --config "$settings"
}

# That operator takes a sidecar out of its Deployment again, and its NetworkPolicies would keep our port shut.
refuse_if_openshift_operator() {
  local served kueues
  served=$(field crd/kueues.kueue.openshift.io .metadata.name)
  [[ -n $served ]] || return 0
  kueues=$(kubectl get kueues.kueue.openshift.io --all-namespaces --output name)
  [[ -z $kueues ]] || refuse "OpenShift's Kueue operator runs this Kueue, and would remove the sidecar. Use the chart:
  helm upgrade --install slicetoll config/chart --namespace slicetoll-system --create-namespace \\
    --set image=$IMAGE --set kueueNamespace=openshift-kueue-operator
docs/install.md has the rest."
}

check_cluster() {
  local das
  refuse_if_helm
  refuse_if_openshift_operator
  account=$(field "$kueue" $pod.serviceAccountName)
  [[ -n $account ]] ||
    refuse "there is no $kueue in $KUEUE_NAMESPACE; install Kueue, or set KUEUE_NAMESPACE and KUEUE_DEPLOYMENT"
  kubectl get crd certificates.cert-manager.io >/dev/null 2>&1 || refuse "cert-manager is not installed"
  das=$(field mutatingwebhookconfiguration/das-mutating-webhook-configuration .metadata.name)
  [[ -z $das ]] || refuse "the DAS webhook is still registered ($das); see docs/migrating-from-das.md"
}

remember() {
  registered=$(registrations)
  webhooks=$(tail -n 1 <<<"${registered:-mutatingwebhookconfiguration/slicetoll}")
  old_container=$(field "$kueue" "$pod.containers[?(@.name=='slicetoll')]")
  old_volume=$(field "$kueue" "$pod.volumes[?(@.name=='slicetoll')]")
  kubectl get "$webhooks" --ignore-not-found --output yaml | sed '/^  resourceVersion:/d' >"$work/old-webhooks.yaml"
  [[ -n ${CONFIG:-} || ( -z $old_container && ! -s $work/old-webhooks.yaml ) ]] ||
    refuse "slicetoll is installed already; name its settings with CONFIG=FILE, or they would be reset"
}

# localize ACCOUNT_OR_DEPLOYMENT: put this cluster's names in the manifests on stdin.
localize() {
  sed -e "s/kueue-controller-manager/$1/" -e "s/kueue-system/$KUEUE_NAMESPACE/" \
    -e "s/slicetoll-settings/$settings_name/" -e "s|image: slicetoll:dev|image: \"$IMAGE\"|"
}

# build RESOURCE [COMPONENT...]: labelled with this run's stamp, so that what lacks it can be pruned.
build() {
  local component
  {
    echo "resources: [$1]"
    echo "labels: [pairs: {app.kubernetes.io/name: slicetoll, slicetoll.io/install: '$stamp'}]"
    echo "components:"
    for component in "${@:2}"; do echo "- components/$component"; done
    # The image is the sidecar's, so it takes the same Secrets to pull it.
    [[ -z $pull_secrets ]] || echo "patches: [{target: {kind: Deployment},
      patch: '- {op: add, path: /spec/template/spec/imagePullSecrets, value: $pull_secrets}'}]"
  } >"$work/config/kustomization.yaml"
  kubectl kustomize "$work/config"
}

choose_components() {
  local needed
  needed=$(kubectl get nodes --output json | derive components)
  dra='' components=''
  if has dra "$needed"; then dra=dra; fi
  if has advertise "$needed $COMPONENTS" && ! has no-advertise "$COMPONENTS"; then components=advertise; fi
  if has prometheus "$COMPONENTS"; then components+=" prometheus"; fi
}

# register [FLAG]: a merge patch swaps the whole list. A server-side apply cannot drop a webhook whose CA bundle
# cert-manager owns, and a client-side one keeps a copy in an annotation, which has too little room for some settings.
register() {
  local stored
  stored=$(kubectl get "$webhooks" --ignore-not-found --output json)
  derive registration --name "${webhooks#*/}" --namespace "$KUEUE_NAMESPACE" <<<"$stored" >"$work/webhooks.yaml"
  if [[ -n $stored ]]; then
    kubectl patch "$webhooks" --type merge --patch-file "$work/webhooks.yaml" "$@"
  else
    kubectl create -f "$work/webhooks.yaml" "$@"
  fi
}

render() {
  local checksum
  pull_secrets=$(field "$kueue" $pod.imagePullSecrets)
  cp -R "$config" "$work/config"
  # Named after its content: new settings roll the pod, and the old pod keeps its own for a way back.
  checksum=$(cksum <"$settings" | cut -d ' ' -f 1)
  settings_name=slicetoll-settings-$checksum
  kubectl create configmap "$settings_name" --from-file "settings.yaml=$settings" --dry-run=client \
    --output yaml >"$work/config/settings.yaml"
  derive kinds-role --name "slicetoll-kinds-$checksum" --account "$account" --namespace "$KUEUE_NAMESPACE" \
    >"$work/config/kinds.yaml"
  build settings.yaml,kinds.yaml >"$work/settings.yaml"

  build base ${dra:+"$dra"} | localize "$account" >"$work/base.yaml"
  localize "$KUEUE_DEPLOYMENT" <"$config/sidecar/sidecar.yaml" >"$work/sidecar.yaml"
  if [[ -n $components ]]; then
    # shellcheck disable=SC2086  # a list of checked words
    build '' $components | localize "$account" >"$work/components.yaml"
    apply --dry-run=server -f "$work/components.yaml" >/dev/null
  fi
  apply --dry-run=server -f "$work/settings.yaml" -f "$work/base.yaml" -f "$work/sidecar.yaml" >/dev/null
  register --dry-run=server >/dev/null
}

# Only slicetoll, refusing or warning, would repeat this Pod's unreadable profile.
wait_for_an_answer() {
  local reply deadline=$((SECONDS + TIMEOUT))
  until
    reply=$(command kubectl create --namespace default --dry-run=server -f "$config/sidecar/probe.yaml" 2>&1) || true
    [[ $reply == *mig-probe* ]]
  do
    if ((SECONDS > deadline)); then
      printf 'Error: the API server got no answer from slicetoll. A dry run gave: %s\n' "$reply" >&2
      return 1
    fi
    sleep 0.5
  done
}

undo() {
  kubectl get pods --selector control-plane=controller-manager >&2
  if [[ -z $old_container ]]; then
    say "The install failed; removing it"
    "$config/scripts/uninstall.sh"
    return
  fi
  say "The upgrade failed; putting back what ran before"
  if [[ -s $work/old-webhooks.yaml ]]; then
    # Not `kubectl replace`, which notes the CA bundles as applied, so that a later `kubectl apply` deletes them.
    kubectl patch "$webhooks" --type merge --patch-file "$work/old-webhooks.yaml"
  else
    command kubectl delete "$webhooks" --ignore-not-found
  fi
  apply -f - <<END
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "$KUEUE_DEPLOYMENT"},
 "spec": {"template": {"spec": {"containers": [$old_container], "volumes": [$old_volume]}}}}
END
}

# Its Deployment does not say when it has been round the Nodes, so one pass is made from here for doctor to see.
advertise() {
  say "Advertising the quota resource on Nodes"
  kubectl rollout status deployment/slicetoll-advertise --timeout="${TIMEOUT}s" ||
    say "deployment/slicetoll-advertise is not running. Until it is, new and restarted Nodes will lack the resource"
  "$PYTHON" -m admission advertise --config "$settings" --once || true
}

finish() {
  set +e
  [[ -z $unfinished ]] || undo
  rm -rf "$work"
}

work=$(mktemp -d)
unfinished=
trap finish EXIT
check_input
check_cluster
remember
choose_components
render

unfinished=yes
say "Applying the settings, permissions, Service and certificate"
apply -f "$work/settings.yaml" -f "$work/base.yaml"
kubectl wait certificates.cert-manager.io/slicetoll --for=condition=Ready --timeout="${TIMEOUT}s"
say "Adding the sidecar to $kueue"
apply -f "$work/sidecar.yaml"
kubectl rollout status "$kueue" --timeout="${TIMEOUT}s"
say "Registering the webhooks"
register
wait_for_an_answer
unfinished=

for other in $registered; do [[ $other == "$webhooks" ]] || command kubectl delete "$other"; done
[[ -z $components ]] || apply -f "$work/components.yaml"
delete_ours "slicetoll.io/install,slicetoll.io/install!=$stamp"
if has advertise "$components"; then advertise; fi
say "slicetoll is installed. This is what slicetoll doctor finds"
"$PYTHON" -m admission doctor || say "Jobs may not run until that is mended. Then run slicetoll doctor again"
