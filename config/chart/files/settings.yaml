# Written by make generate. Do not edit.
defaults:
  apiVersion: slicetoll.io/v1alpha1
  kind: Configuration
  mode: enforce
  backend: auto
  quotaResource: gpu.das.openshift.io/mem
  allowedProfiles: []
  manageJobsWithoutQueueName: false
  das:
    schedulerName: das-scheduler
    runtimeClassName: nvidia-legacy
    requestDevices: true
    replaceSchedulers: []
  dra:
    deviceClassName: mig.nvidia.com
    driver: gpu.nvidia.com
    priceUserTemplates: true
    maxSearchSteps: 4000
  multiKueue:
    enabled: true
  resize:
    autoElastic: false
    onRestart: warn
  kinds: []
  exemptNamespaces: []
  managedNamespaceSelector:
    matchLabels: {}
    matchExpressions: []
  unqueued: auto
  chargeDeployments: auto
  gpus:
    nodeLabel: nvidia.com/gpu.product
    models: {}
    chargeWhole: true
  pack: true
  makeRoom: true
usesClaims:
  auto: true
  das: false
  dra: true
assumedBackend: das
