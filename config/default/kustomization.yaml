# Everything but the sidecar, for the default settings. docs/install.md has the order to apply it in.
#
# For other settings, make an overlay of `base` and `controller` with the component `registration`, and `dra` unless on
# DAS. Add your ConfigMap `slicetoll-settings`, with the key `settings.yaml`, and let the server `get` any in-house
# kinds. When the settings change, restart Kueue's pod and then the controller. With another `quotaResource`, put its
# name in the policy `slicetoll-completed-pods` of the component `dra`.
#
# In place of `registration` you can use the output of `slicetoll manifests`. Give that to `kubectl create` or `replace`
# if a long namespace selector takes it past 256 KiB.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, ../controller]
components: [../components/registration, ../components/dra]
configMapGenerator:
- name: slicetoll-settings
  namespace: kueue-system
  files: [settings.yaml]
  options:
    disableNameSuffixHash: true  # the sidecar names it from outside this kustomization
labels:
- pairs:
    app.kubernetes.io/name: slicetoll
