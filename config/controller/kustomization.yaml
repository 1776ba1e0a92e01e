# Runs `slicetoll controller`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [role.yaml, holds.yaml, account.yaml, service.yaml, deployment.yaml]
