# Everything but the sidecar, for the default settings. docs/install.md has the order to apply it in.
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
