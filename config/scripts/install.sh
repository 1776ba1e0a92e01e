#!/usr/bin/env bash
# `make install`: install or upgrade the sidecar. A failed install is removed; a failed upgrade is put back.
set -euo pipefail
# shellcheck source=config/scripts/common.sh
source "$(dirname "$0")/common.sh"

: "${PYTHON:=python3}" "${COMPONENTS:=}"
settings=${CONFIG:-$config/default/settings.yaml}
COMPONENTS=${COMPONENTS//,/ }
stamp=$(date +%s)-$$
controller=deployment/slicetoll-controller
pod=.spec.template.spec
mode='' quota_resource='' dra='' probe_namespace='' # check_input sets these

apply() { kubectl apply --server-side --field-manager=slicetoll --force-conflicts "$@"; }

derive() { "$PYTHON" -m admission.commands.derive "$1" --config "$settings" "${@:2}"; }

# has WORD LIST
has() { [[ " $2 " == *" $1 "* ]]; }

check_input() {
  local component facts
  [[ ${IMAGE:-} =~ ^[A-Za-z0-9][A-Za-z0-9._/:@-]*$ ]] ||
    refuse "IMAGE must name an image that the cluster can pull, such as IMAGE=registry.example/slicetoll:TAG"
  [[ $TIMEOUT =~ ^[1-9][0-9]*$ ]] || refuse "TIMEOUT must be a number of seconds, such as TIMEOUT=300"
  for component in $COMPONENTS; do
    [[ $component =~ ^(advertise|no-advertise|prometheus)$ ]] ||
      refuse "COMPONENTS takes advertise, no-advertise and prometheus, not $component"
  done
  if has advertise "$COMPONENTS" && has no-advertise "$COMPONENTS"; then
    refuse "COMPONENTS has both advertise and no-advertise"
  fi
  facts=$(derive facts --namespace "$KUEUE_NAMESPACE")
  eval "$facts"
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
  [[ -z $das || $mode == audit ]] ||
    refuse "the DAS webhook is still registered ($das), so only mode: audit will do; see docs/migrating-from-das.md"
}

# The controller's configuration must run no earlier than any that it replaces, since one may have been renamed to follow
# Kueue's. It never takes over one that was written out, so that one stays in force, untouched, until the end.
name_registration() {
  local last
  last=$(printf '%s\n' slicetoll "$registered" | LC_ALL=C sort | tail -n 1)
  registration=${last%-webhooks}-webhooks
  webhooks=mutatingwebhookconfiguration/$registration
}

remember() {
  registered=$(registrations)
  name_registration
  old_webhooks=$(field "$webhooks" .metadata.name)
  old_container=$(field "$kueue" "$pod.containers[?(@.name=='slicetoll')]")
  old_volume=$(field "$kueue" "$pod.volumes[?(@.name=='slicetoll')]")
  old_controller=$(field $controller .spec)
  old_labels=$(field $controller .metadata.labels)
  [[ -n ${CONFIG:-} || -z $old_container$registered ]] ||
    refuse "slicetoll is installed already; name its settings with CONFIG=FILE, or they would be reset"
}

# localize ACCOUNT_OR_DEPLOYMENT: put this cluster's names in the manifests on stdin.
localize() {
  sed -e "s/kueue-controller-manager/$1/" -e "s/kueue-system/$KUEUE_NAMESPACE/" \
    -e "s/slicetoll-settings/$settings_name/" -e "s|image: slicetoll:dev|image: \"$IMAGE\"|" \
    -e "s/value: unversioned/value: '$revision'/" -e "s/slicetoll-webhooks/$registration/"
}

# add_to_pods PATH VALUE: a patch for a kustomization.
add_to_pods() { echo "- {target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/$1, value: $2}'}"; }

# build RESOURCE [COMPONENT...]: labelled with this run's stamp, so that what lacks it can be pruned.
build() {
  local component
  {
    echo "resources: [$1]"
    echo "labels: [pairs: {app.kubernetes.io/name: slicetoll, slicetoll.io/install: '$stamp'}]"
    echo "components:"
    for component in "${@:2}"; do echo "- components/$component"; done
    echo "patches:"
    # The image is the sidecar's, so it takes the same Secrets to pull it.
    [[ -z $pull_secrets ]] || add_to_pods imagePullSecrets "$pull_secrets"
    for component in advertise no-advertise; do
      if has $component "$COMPONENTS"; then add_to_pods containers/0/args/- "--$component"; fi
    done
  } >"$work/config/kustomization.yaml"
  kubectl kustomize "$work/config"
}

render() {
  local checksum prometheus=
  pull_secrets=$(field "$kueue" $pod.imagePullSecrets)
  cp -R "$config" "$work/config"
  # Named after its content: new settings roll the pod, and the old pod keeps its own for a way back.
  checksum=$(cksum <"$settings" | cut -d ' ' -f 1)
  settings_name=slicetoll-settings-$checksum
  revision=$checksum-$(cksum <<<"$IMAGE" | cut -d ' ' -f 1)
  kubectl create configmap "$settings_name" --from-file "settings.yaml=$settings" --dry-run=client \
    --output yaml >"$work/config/settings.yaml"
  derive kinds-role --name "slicetoll-kinds-$checksum" --account "$account" --namespace "$KUEUE_NAMESPACE" \
    >"$work/config/kinds.yaml"
  build settings.yaml,kinds.yaml >"$work/settings.yaml"

  build base ${dra:+"$dra"} | localize "$account" | sed "s|gpu.das.openshift.io/mem|$quota_resource|" >"$work/base.yaml"
  localize "$KUEUE_DEPLOYMENT" <"$config/sidecar/sidecar.yaml" >"$work/sidecar.yaml"
  if has prometheus "$COMPONENTS"; then prometheus=prometheus; fi
  build controller registration $prometheus | localize "$KUEUE_DEPLOYMENT" >"$work/controller.yaml"
  apply --dry-run=server -f "$work/settings.yaml" -f "$work/base.yaml" -f "$work/sidecar.yaml" \
    -f "$work/controller.yaml" >/dev/null
}

start_controller() {
  # Given this note of a client-side apply, kubectl would take the webhooks for its own, and drop them.
  if [[ -n $old_webhooks ]]; then
    command kubectl annotate "$webhooks" kubectl.kubernetes.io/last-applied-configuration- >/dev/null
  fi
  apply -f "$work/controller.yaml"
  # It is ready when it has been round the Nodes, and the webhooks are those for its settings.
  kubectl rollout status $controller --timeout="${TIMEOUT}s"
  # One that was ready already has yet to fill a configuration that had been deleted.
  command kubectl wait "$webhooks" --for='jsonpath={.webhooks[0].clientConfig.caBundle}' --timeout="${TIMEOUT}s"
}

wait_for_an_answer() {
  local reply deadline=$((SECONDS + TIMEOUT))
  until
    reply=$(command kubectl create -n "$probe_namespace" --dry-run=server -f "$config/sidecar/probe.yaml" 2>&1) || true
    [[ $reply == *BadRecord* ]]
  do
    if ((SECONDS > deadline)); then
      printf 'Error: the API server got no answer from slicetoll. A dry run gave: %s\n' "$reply" >&2
      return 1
    fi
    sleep 0.5
  done
}

undo() {
  kubectl get pods >&2
  kubectl logs $controller --tail=10 --pod-running-timeout=1s >&2 2>/dev/null
  if [[ -z $old_container ]]; then
    say "The install failed; removing it"
    "$config/scripts/uninstall.sh"
    return
  fi
  say "The upgrade failed; putting back what ran before"
  [[ -n $old_webhooks ]] || command kubectl delete "$webhooks" --ignore-not-found
  apply -f - <<END
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "$KUEUE_DEPLOYMENT"},
 "spec": {"template": {"spec": {"containers": [$old_container], "volumes": [$old_volume]}}}}
END
  if [[ -z $old_controller ]]; then
    kubectl delete $controller --ignore-not-found
    return
  fi
  # It puts its own webhooks back.
  apply -f - <<END
{"apiVersion": "apps/v1", "kind": "Deployment",
 "metadata": {"name": "${controller#*/}", "labels": ${old_labels:-null}}, "spec": $old_controller}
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
say "Starting the controller, which registers the webhooks"
start_controller
wait_for_an_answer
unfinished=

for other in $registered; do
  [[ $other == "$registration" ]] || command kubectl delete mutatingwebhookconfiguration "$other" --ignore-not-found
done
delete_ours "slicetoll.io/install,slicetoll.io/install!=$stamp"
say "slicetoll is installed. This is what slicetoll doctor finds"
"$PYTHON" -m admission doctor || say "Jobs may not run until that is mended. Then run slicetoll doctor again"
