# Written by make generate. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: slicetoll
  namespace: kueue-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: slicetoll}
  endpoints:
  - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: slicetoll
  namespace: kueue-system
spec:
  groups:
  - name: slicetoll
    rules:
    - alert: SlicetollDown
      expr: absent(up{job="slicetoll"} == 1)
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: No slicetoll server answers. If an upgrade of Kueue dropped the sidecar, run make install again.
    - alert: SlicetollUnreachable
      expr: >-
        sum(rate(apiserver_admission_webhook_rejection_count{name=~".+\\.slicetoll\\.io", error_type!="no_error"}[5m])) > 0
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: The API server rejects GPU workloads because its calls to slicetoll fail. Run slicetoll doctor.
    - alert: SlicetollSkipped
      expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.slicetoll\\.io"}[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The API server admits workloads unreviewed because its calls to slicetoll fail. Run slicetoll doctor.
    - alert: SlicetollSettingsInvalid
      expr: slicetoll_settings_valid == 0
      for: 2m
      labels: {severity: critical}
      annotations:
        summary: The settings cannot be read, so every review is answered 503. The log names the line.
    - alert: SlicetollNoCertificate
      expr: slicetoll_certificate_expiry_timestamp_seconds == 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: There is no certificate to serve. Look at the Certificate slicetoll and the Secret slicetoll-tls.
    - alert: SlicetollCertificateExpiring
      expr: (slicetoll_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The served certificate has less than 14 days left. Look at the Certificate slicetoll.
    - alert: SlicetollCertificateRejected
      expr: increase(slicetoll_certificate_reload_errors_total[30m]) > 0
      labels: {severity: warning}
      annotations:
        summary: A new key pair could not be loaded, so the last good one is served. The log says why.
    - alert: SlicetollReviewsFailing
      expr: >-
        sum(rate(slicetoll_admission_requests_total{outcome=~"error|unavailable"}[5m]))
        / sum(rate(slicetoll_admission_requests_total[5m])) > 0.05
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: More than 5% of reviews end in 500 or 503. The log has the cause of each.
    - alert: SlicetollSlow
      expr: histogram_quantile(0.99, sum by (le) (rate(slicetoll_admission_duration_seconds_bucket[5m]))) > 0.5
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The slowest 1% of reviews take more than half a second.
    - alert: SlicetollCacheStale
      expr: slicetoll_cache_age_seconds > 600
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: The watch on {{ $labels.kind }} has not been current for 10 minutes. Check RBAC and the API server.
    - alert: SlicetollControllerDown
      expr: absent(up{job="slicetoll-controller"} == 1)
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The controller does not run, so nothing follows changes to Nodes, queues and settings.
    - alert: SlicetollControllerStalled
      expr: time() - slicetoll_controller_last_pass_timestamp_seconds > 600
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The controller has finished no pass over {{ $labels.reconciler }} for 10 minutes. Its log says why.
    - alert: SlicetollControllerFailing
      expr: slicetoll_controller_failing_objects > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: The controller cannot bring some {{ $labels.reconciler }} in step. Its log names them.
    - alert: SlicetollHoldLasting
      expr: slicetoll_controller_oldest_hold_seconds > 900
      for: 1m
      labels: {severity: warning}
      annotations:
        summary: A place on a card has been held for 15 minutes, and what is in its way has not ended. See slicetoll usage --cards.
