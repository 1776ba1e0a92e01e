#!/usr/bin/env bash
# `make install`: install or upgrade the sidecar. A failed install is removed; a failed upgrade is put back.
set -euo pipefail
# shellcheck source=config/scripts/common.sh
source "$(dirname "$0")/common.sh"

: "${PYTHON:=python3}" "${TIMEOUT:=300}" "${COMPONENTS:=}"
settings=${CONFIG:-$config/default/settings.yaml}
stamp=$(date +%s)-$$
pod=.spec.template.spec

apply() { kubectl apply --server-side --field-manager=slicetoll --force-conflicts "$@"; }

check_input() {
  local component
  [[ ${IMAGE:-} =~ ^[A-Za-z0-9][A-Za-z0-9._/:@-]*$ ]] ||
    refuse "IMAGE must name an image that the cluster can pull, such as IMAGE=registry.example/slicetoll:0.1.0"
  [[ $TIMEOUT =~ ^[1-9][0-9]*$ ]] || refuse "TIMEOUT must be a number of seconds, such as TIMEOUT=300"
  for component in ${COMPONENTS//,/ }; do
    [[ $component =~ ^(advertise|prometheus)$ ]] ||
      refuse "COMPONENTS takes advertise and prometheus, not $component"
  done
  "$PYTHON" -m admission serve --check --config "$settings"
}

check_cluster() {
  local das
  refuse_if_helm
  account=$(field "$kueue" $pod.serviceAccountName)
  [[ -n $account ]] ||
    refuse "there is no $kueue in $KUEUE_NAMESPACE; install Kueue, or set KUEUE_NAMESPACE and KUEUE_DEPLOYMENT"
  kubectl get crd certificates.cert-manager.io >/dev/null 2>&1 || refuse "cert-manager is not installed"
  das=$(field mutatingwebhookconfiguration/das-mutating-webhook-configuration .metadata.name)
  [[ -z $das ]] || refuse "the DAS webhook is still registered ($das); see docs/migrating-from-das.md"
}

remember() {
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
  } >"$work/config/kustomization.yaml"
  kubectl kustomize "$work/config"
}

render() {
  local dra
  cp -R "$config" "$work/config"
  # Named after its content: new settings roll the pod, and the old pod keeps its own for a way back.
  settings_name=slicetoll-settings-$(cksum <"$settings" | cut -d ' ' -f 1)
  kubectl create configmap "$settings_name" --from-file "settings.yaml=$settings" --dry-run=client \
    --output yaml >"$work/config/settings.yaml"
  build settings.yaml >"$work/settings.yaml"

  "$PYTHON" -m admission manifests --config "$settings" --namespace "$KUEUE_NAMESPACE" \
    --kueue-namespace "$KUEUE_NAMESPACE" >"$work/webhooks.yaml"
  # Only a back end that makes claim templates has side effects.
  dra=$(grep -q 'sideEffects: NoneOnDryRun$' "$work/webhooks.yaml" && echo dra || true)
  build base ${dra:+"$dra"} | localize "$account" >"$work/base.yaml"
  localize "$KUEUE_DEPLOYMENT" <"$config/sidecar/sidecar.yaml" >"$work/sidecar.yaml"
  if [[ -n $COMPONENTS ]]; then
    # shellcheck disable=SC2086  # a list of checked words
    build '' ${COMPONENTS//,/ } | localize "$account" >"$work/components.yaml"
    apply --dry-run=server -f "$work/components.yaml" >/dev/null
  fi
  apply --dry-run=server -f "$work/settings.yaml" -f "$work/base.yaml" -f "$work/sidecar.yaml" >/dev/null
  kubectl apply --dry-run=server -f "$work/webhooks.yaml" >/dev/null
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
    kubectl replace -f "$work/old-webhooks.yaml"
  else
    command kubectl delete "$webhooks" --ignore-not-found
  fi
  apply -f - <<END
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "$KUEUE_DEPLOYMENT"},
 "spec": {"template": {"spec": {"containers": [$old_container], "volumes": [$old_volume]}}}}
END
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
render

unfinished=yes
say "Applying the settings, permissions, Service and certificate"
apply -f "$work/settings.yaml" -f "$work/base.yaml"
kubectl wait certificates.cert-manager.io/slicetoll --for=condition=Ready --timeout="${TIMEOUT}s"
say "Adding the sidecar to $kueue"
apply -f "$work/sidecar.yaml"
kubectl rollout status "$kueue" --timeout="${TIMEOUT}s"
say "Registering the webhooks"
# On the client side: a server-side apply cannot drop a webhook whose CA bundle cert-manager owns.
kubectl apply -f "$work/webhooks.yaml"
wait_for_an_answer
unfinished=

[[ -z $COMPONENTS ]] || apply -f "$work/components.yaml"
delete_ours "slicetoll.io/install,slicetoll.io/install!=$stamp"
say "slicetoll is installed. To check the rest of the cluster: slicetoll doctor"
