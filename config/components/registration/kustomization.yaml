# Has the controller write the webhooks, in place of the output of `slicetoll manifests`. It needs ../../controller.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [role.yaml, configuration.yaml]
patches:
- target: {kind: Deployment, name: slicetoll-controller}
  patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --registration=slicetoll-webhooks}'
