#!/usr/bin/env bash
# `make uninstall`. Safe to run again, and when Kueue or cert-manager is gone already.
set -euo pipefail
# shellcheck source=config/scripts/common.sh
source "$(dirname "$0")/common.sh"

refuse_if_helm
# First: with no server behind it, this refuses every GPU workload.
registered=$(registrations)
for name in $registered; do command kubectl delete mutatingwebhookconfiguration "$name" --ignore-not-found; done
deployment=$(field "$kueue" .metadata.name)
if [[ -n $deployment ]]; then
  kubectl patch "$kueue" --patch-file "$config/sidecar/remove.yaml"
else
  say "There is no $kueue in $KUEUE_NAMESPACE. If Kueue is elsewhere, set KUEUE_NAMESPACE and KUEUE_DEPLOYMENT"
fi
# The controller would bring back the templates.
command kubectl delete clusterrolebinding slicetoll-controller --ignore-not-found
# Nothing fills a placeholder's claim any more, and its Pod would start without a GPU. With no template it waits.
if [[ -n $(command kubectl api-resources --api-group resource.k8s.io --output name) ]]; then
  command kubectl delete resourceclaimtemplates --all-namespaces --selector slicetoll.io/claim-template
fi
delete_ours ""
kubectl delete secret slicetoll-ca slicetoll-tls --ignore-not-found  # cert-manager leaves them
# Kueue's webhooks can fail while its Pod is replaced, and would fail the user's next step, such as `helm install`.
if [[ -n $deployment ]]; then
  kubectl rollout status "$kueue" --timeout="${TIMEOUT}s" || say "Kueue has not restarted yet. Check its Pods"
fi
say "slicetoll is uninstalled"
