# What must exist before the sidecar starts, whatever the settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../rbac, certificates.yaml, found.yaml, service.yaml]
