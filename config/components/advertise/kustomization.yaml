# Runs `slicetoll advertise`, for an overlay that does without ../../controller.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [role.yaml, account.yaml, deployment.yaml]
