# What version 0.1.0 (390aba6) offered. Never edit this to make a test pass.
flags:
  serve: [--cacert, --check, --config, --keep-running, --kubeconfig, --listen, --port, --probe-port, --tls, --tlscert, --tlskey]
  preview: [--config, --filename, --namespace, --old, --output, -f, -n, -o]
  manifests: [--ca-file, --config, --kueue-namespace, --name, --namespace, --url]
  doctor: [--config, --kubeconfig, --namespace, -n]
  advertise: [--config, --dry-run, --kubeconfig, --once]
settings:
  apiVersion: slicetoll.io/v1alpha1
  kind: Configuration
  mode: enforce
  backend: das
  quotaResource: gpu.das.openshift.io/mem
  allowedProfiles: []
  manageJobsWithoutQueueName: false
  das: {schedulerName: das-scheduler, runtimeClassName: nvidia-legacy, requestDevices: false}
  dra: {deviceClassName: mig.nvidia.com, driver: gpu.nvidia.com, priceUserTemplates: false}
  multiKueue: {enabled: true}
  resize: {autoElastic: false, onRestart: warn}
  kinds: []
exports:
  Comparison: [verdict, changes, gb]
  Context: [settings, facts]
  Decision: [patch, refusals, warnings, prerequisites]
  FactMissing: [source, namespace, name]
  Kind: [api_version, name, plural, parts, suspend, managed_by, frozen, elastic, cluster, stage]
  PodSet: [name, count, slices, fallbacks, gb]
  Reason: [Malformed, BadProfile, BadCount, BadRecord, BadFallback, ProfileNotAllowed, OtherScheduler, AmbiguousRequest,
    NotCharged, Frozen, QueueMove, Restart, FreeGrowth, ClaimTemplate, NoPrioritizedList]
  Refusal: [reason, path, cause, remedy]
  Request: [object, old, namespace, field_manager]
  Settings: [api_version, kind, mode, backend, quota_resource, allowed_profiles, manage_jobs_without_queue_name, das, dra,
    multi_kueue, resize, kinds]
  SettingsError: [key, cause]
  StaticFacts: [objects, namespace]
  Verdict: [unchanged, downsized, upsized, reshaped]
  compare: [old, new, context]
  decide: [obj, old, context, namespace]
  is_uncharged: [obj, context]
  pod_sets: [obj, context]
  review: [request, context]
routes: [/mutate-appwrapper, /mutate-deployment, /mutate-jaxjob, /mutate-job, /mutate-jobset, /mutate-leaderworkerset, /mutate-mpijob,
  /mutate-paddlejob, /mutate-pod, /mutate-pytorchjob, /mutate-raycluster, /mutate-rayjob, /mutate-rayservice, /mutate-sparkapplication,
  /mutate-statefulset, /mutate-tfjob, /mutate-trainjob, /mutate-workload, /mutate-xgboostjob]
metrics: [slicetoll_admission_duration_seconds, slicetoll_admission_requests, slicetoll_build, slicetoll_certificate_expiry_timestamp_seconds,
  slicetoll_certificate_reload_errors, slicetoll_requests_in_flight, slicetoll_settings_valid]
targets: [help, setup, demo, test, lint, unit, e2e, e2e-kind, bench, soak, fuzz, lock, generate, image, install, uninstall]
