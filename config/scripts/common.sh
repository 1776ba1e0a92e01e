# shellcheck shell=bash
# shellcheck disable=SC2034  # the scripts that source this use the variables
# What install.sh and uninstall.sh share. docs/install.md lists the variables.

: "${KUEUE_NAMESPACE:=kueue-system}" "${KUEUE_DEPLOYMENT:=kueue-controller-manager}" "${TIMEOUT:=300}"
config=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
kueue=deployment/$KUEUE_DEPLOYMENT

# `command kubectl` leaves the namespace out, where it would only draw a warning.
kubectl() { command kubectl --namespace "$KUEUE_NAMESPACE" "$@"; }

say() { printf '==> %s\n' "$*"; }

refuse() {
  printf 'Error: %s\n' "$*" >&2
  exit 2
}

# field OBJECT JSONPATH: prints nothing if the object or the field is not there.
field() { kubectl get "$1" --ignore-not-found --output "jsonpath={$2}"; }

# The names of our MutatingWebhookConfigurations. One may have been renamed to run after Kueue's, or still be empty.
registrations() {
  local label='.metadata.labels.app\.kubernetes\.io/name' service='.webhooks[0].clientConfig.service.name'
  kubectl get mutatingwebhookconfigurations --no-headers \
    --output "custom-columns=NAME:.metadata.name,LABEL:$label,SERVICE:$service" |
    awk '$1 == "slicetoll" || $2 == "slicetoll" || $3 == "slicetoll" { print $1 }'
}

refuse_if_helm() {
  local object release
  for object in mutatingwebhookconfiguration/slicetoll clusterrole/slicetoll; do
    release=$(field $object '.metadata.annotations.meta\.helm\.sh/release-name')
    [[ -z $release ]] || refuse "slicetoll belongs to the Helm release $release; use helm to upgrade or uninstall it"
  done
}

# delete_ours SELECTOR: goes by label, so that it finds what any release or component installed.
delete_ours() {
  local crd crds namespaced=deployments,services,configmaps,serviceaccounts,rolebindings,roles
  local global=clusterrolebindings,clusterroles,validatingadmissionpolicybindings,validatingadmissionpolicies
  local ours="app.kubernetes.io/name=slicetoll,app.kubernetes.io/managed-by!=Helm${1:+,$1}"
  crds=$(kubectl get crd {certificates,issuers}.cert-manager.io \
    {servicemonitors,prometheusrules}.monitoring.coreos.com --ignore-not-found --output name)
  for crd in $crds; do namespaced+=,${crd#*/}; done
  {
    kubectl delete "$namespaced" --selector "$ours"
    command kubectl delete "$global" --selector "$ours"
  } | sed '/^No resources found/d'
}
