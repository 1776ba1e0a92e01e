# The controller fills it in. It is not named `slicetoll`, as a list of webhooks that is written out is: a deploy tool
# that goes from one kind to the other then swaps whole objects, and never merges two writers' lists.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: slicetoll-webhooks
  labels:
    app.kubernetes.io/name: slicetoll
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/slicetoll
