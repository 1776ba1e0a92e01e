# For `backend: dra`, and for `auto`, which may come to that.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [role.yaml, binding.yaml, policy.yaml]
