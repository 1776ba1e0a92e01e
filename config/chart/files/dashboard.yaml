# Written by make generate. Do not edit.
{
  "uid": "slicetoll",
  "title": "slicetoll",
  "tags": ["kueue", "gpu"],
  "schemaVersion": 39,
  "time": {"from": "now-6h", "to": "now"},
  "refresh": "1m",
  "templating": {"list": [
    {"name": "datasource", "label": "Prometheus", "type": "datasource", "query": "prometheus"},
    {"name": "resource", "label": "Quota resource", "type": "textbox", "query": "gpu.das.openshift.io/mem"}
  ]},
  "panels": [
    {"id": 1, "type": "row", "title": "Teams", "gridPos": {"x": 0, "y": 0, "w": 24, "h": 1}},
    {
      "id": 2, "type": "timeseries", "title": "GB held", "gridPos": {"x": 0, "y": 1, "w": 8, "h": 8},
      "description": "The quota that each ClusterQueue's Workloads have reserved. It needs metrics.enableClusterQueueResources in Kueue's Configuration.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "suffix: GB", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}",
        "expr": "sum by (cluster_queue) (max by (cluster_queue, flavor) (kueue_cluster_queue_resource_reservation{replica_role!=\"follower\", resource=\"$resource\"}))"
      }]
    },
    {
      "id": 3, "type": "timeseries", "title": "GB waiting", "gridPos": {"x": 8, "y": 1, "w": 8, "h": 8},
      "description": "What its waiting Workloads ask for. It needs metrics.enableClusterQueueResources in Kueue's Configuration.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "suffix: GB", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}",
        "expr": "max by (cluster_queue) (kueue_cluster_queue_resource_pending{replica_role!=\"follower\", resource=\"$resource\"})"
      }]
    },
    {
      "id": 4, "type": "timeseries", "title": "Workloads waiting", "gridPos": {"x": 16, "y": 1, "w": 8, "h": 8},
      "description": "With or without GPUs.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}",
        "expr": "sum by (cluster_queue) (max by (cluster_queue, status) (kueue_pending_workloads{replica_role!=\"follower\"}))"
      }]
    },
    {
      "id": 5, "type": "timeseries", "title": "GB of quota", "gridPos": {"x": 0, "y": 9, "w": 8, "h": 8},
      "description": "Its own share of the cards. It needs metrics.enableClusterQueueResources in Kueue's Configuration.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "suffix: GB", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}",
        "expr": "sum by (cluster_queue) (max by (cluster_queue, flavor) (kueue_cluster_queue_nominal_quota{replica_role!=\"follower\", resource=\"$resource\"}))"
      }]
    },
    {
      "id": 6, "type": "timeseries", "title": "GB borrowed", "gridPos": {"x": 8, "y": 9, "w": 8, "h": 8},
      "description": "What it holds above its quota, flavor by flavor. The owners can take this back. It needs metrics.enableClusterQueueResources in Kueue's Configuration.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "suffix: GB", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}",
        "expr": "sum by (cluster_queue) (clamp_min(max by (cluster_queue, flavor) (kueue_cluster_queue_resource_reservation{replica_role!=\"follower\", resource=\"$resource\"}) - max by (cluster_queue, flavor) (kueue_cluster_queue_nominal_quota{replica_role!=\"follower\", resource=\"$resource\"}), 0))"
      }]
    },
    {
      "id": 7, "type": "timeseries", "title": "Evictions in the last hour", "gridPos": {"x": 16, "y": 9, "w": 8, "h": 8},
      "description": "Workloads that lost their quota. PodsReadyTimeout means that their Pods did not start in time. It is a difference, since increase() would miss the eviction that starts a series.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}: {{reason}}",
        "expr": "sum by (cluster_queue, reason) (clamp_min(kueue_evicted_workloads_total - (kueue_evicted_workloads_total offset 1h or 0 * kueue_evicted_workloads_total), 0))"
      }]
    },
    {"id": 8, "type": "row", "title": "Webhook", "gridPos": {"x": 0, "y": 17, "w": 24, "h": 1}},
    {
      "id": 9, "type": "timeseries", "title": "Refusals a minute", "gridPos": {"x": 0, "y": 18, "w": 8, "h": 8},
      "description": "By reason. The server's log names each object.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{reason}}",
        "expr": "sum by (reason) (rate(slicetoll_refusals_total[$__rate_interval])) * 60 > 0"
      }]
    },
    {
      "id": 10, "type": "timeseries", "title": "Reviews a minute", "gridPos": {"x": 8, "y": 18, "w": 8, "h": 8},
      "description": "With unavailable or error, slicetoll could not decide.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{outcome}}",
        "expr": "sum by (outcome) (rate(slicetoll_admission_requests_total[$__rate_interval])) * 60"
      }]
    },
    {
      "id": 11, "type": "timeseries", "title": "Time for a review", "gridPos": {"x": 16, "y": 18, "w": 8, "h": 8},
      "description": "The 99th percentile.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "99%",
        "expr": "histogram_quantile(0.99, sum by (le) (rate(slicetoll_admission_duration_seconds_bucket[$__rate_interval])))"
      }]
    },
    {"id": 12, "type": "row", "title": "Controller", "gridPos": {"x": 0, "y": 26, "w": 24, "h": 1}},
    {
      "id": 13, "type": "timeseries", "title": "Pods up", "gridPos": {"x": 0, "y": 27, "w": 6, "h": 8},
      "description": "While no server is up, new GPU workloads are refused. While no controller is, quotas stay as they are.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{job}}",
        "expr": "sum by (job) (up{job=~\"slicetoll|slicetoll-controller\"})"
      }]
    },
    {
      "id": 14, "type": "timeseries", "title": "Time since the last pass", "gridPos": {"x": 6, "y": 27, "w": 6, "h": 8},
      "description": "A reconciler makes a pass every 10 s. One that has made none is missing here.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{reconciler}}",
        "expr": "time() - max by (reconciler) (slicetoll_controller_last_pass_timestamp_seconds > 0)"
      }]
    },
    {
      "id": 15, "type": "timeseries", "title": "Failing objects", "gridPos": {"x": 12, "y": 27, "w": 6, "h": 8},
      "description": "What the last pass could not bring in step. The controller's log names them.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{reconciler}}",
        "expr": "max by (reconciler) (slicetoll_controller_failing_objects)"
      }]
    },
    {
      "id": 16, "type": "timeseries", "title": "Writes a minute", "gridPos": {"x": 18, "y": 27, "w": 6, "h": 8},
      "description": "At rest there are none.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "targets": [{
        "refId": "A", "legendFormat": "{{reconciler}}: {{outcome}}",
        "expr": "sum by (reconciler, outcome) (rate(slicetoll_controller_writes_total[$__rate_interval])) * 60"
      }]
    },
    {"id": 17, "type": "row", "title": "Use and waste over the chosen time", "gridPos": {"x": 0, "y": 35, "w": 24, "h": 1}},
    {
      "id": 18, "type": "bargauge", "title": "GB-hours", "gridPos": {"x": 0, "y": 36, "w": 6, "h": 10},
      "description": "What each ClusterQueue held of each flavor. A gap in the data counts as nothing here; slicetoll usage --since lists the gaps.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "options": {"orientation": "horizontal"},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}: {{flavor}}", "instant": true,
        "expr": "sum_over_time(max by (cluster_queue, flavor) (kueue_cluster_queue_resource_reservation{replica_role!=\"follower\", resource=\"$resource\"})[$__range:5m]) / 12 > 0"
      }]
    },
    {
      "id": 19, "type": "bargauge", "title": "GB-hours borrowed", "gridPos": {"x": 6, "y": 36, "w": 6, "h": 10},
      "description": "The part of that which was above its quota.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
      "options": {"orientation": "horizontal"},
      "targets": [{
        "refId": "A", "legendFormat": "{{cluster_queue}}: {{flavor}}", "instant": true,
        "expr": "sum_over_time(clamp_min(max by (cluster_queue, flavor) (kueue_cluster_queue_resource_reservation{replica_role!=\"follower\", resource=\"$resource\"}) - max by (cluster_queue, flavor) (kueue_cluster_queue_nominal_quota{replica_role!=\"follower\", resource=\"$resource\"}), 0)[$__range:5m]) / 12 > 0"
      }]
    },
    {
      "id": 20, "type": "bargauge", "title": "Hours idle", "gridPos": {"x": 12, "y": 36, "w": 6, "h": 10},
      "description": "The Pods whose slices were at work for under 2% of the time. It needs NVIDIA's dcgm-exporter.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "h", "min": 0}, "overrides": []},
      "options": {"orientation": "horizontal"},
      "targets": [{
        "refId": "A", "legendFormat": "{{namespace}}/{{pod}}", "instant": true,
        "expr": "topk(20, count_over_time((max by (namespace, pod, GPU_I_PROFILE) (label_replace(label_replace(DCGM_FI_PROF_GR_ENGINE_ACTIVE{exported_pod!=\"\"}, \"pod\", \"$1\", \"exported_pod\", \"(.*)\"), \"namespace\", \"$1\", \"exported_namespace\", \"(.*)\") or DCGM_FI_PROF_GR_ENGINE_ACTIVE{exported_pod=\"\", pod!=\"\", pod!~\".*dcgm-exporter.*\"}) < 0.02)[$__range:5m]) / 12 >= 1)"
      }]
    },
    {
      "id": 21, "type": "bargauge", "title": "Peak memory", "gridPos": {"x": 18, "y": 36, "w": 6, "h": 10},
      "description": "The Pods that used the least of their slices' memory. It needs NVIDIA's dcgm-exporter.",
      "datasource": {"type": "prometheus", "uid": "${datasource}"},
      "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}, "overrides": []},
      "options": {"orientation": "horizontal"},
      "targets": [{
        "refId": "A", "legendFormat": "{{namespace}}/{{pod}}", "instant": true,
        "expr": "bottomk(20, max_over_time((max by (namespace, pod, GPU_I_PROFILE) (label_replace(label_replace(DCGM_FI_DEV_FB_USED{exported_pod!=\"\"}, \"pod\", \"$1\", \"exported_pod\", \"(.*)\"), \"namespace\", \"$1\", \"exported_namespace\", \"(.*)\") or DCGM_FI_DEV_FB_USED{exported_pod=\"\", pod!=\"\", pod!~\".*dcgm-exporter.*\"}) / (max by (namespace, pod, GPU_I_PROFILE) (label_replace(label_replace(DCGM_FI_DEV_FB_USED{exported_pod!=\"\"}, \"pod\", \"$1\", \"exported_pod\", \"(.*)\"), \"namespace\", \"$1\", \"exported_namespace\", \"(.*)\") or DCGM_FI_DEV_FB_USED{exported_pod=\"\", pod!=\"\", pod!~\".*dcgm-exporter.*\"}) + max by (namespace, pod, GPU_I_PROFILE) (label_replace(label_replace(DCGM_FI_DEV_FB_FREE{exported_pod!=\"\"}, \"pod\", \"$1\", \"exported_pod\", \"(.*)\"), \"namespace\", \"$1\", \"exported_namespace\", \"(.*)\") or DCGM_FI_DEV_FB_FREE{exported_pod=\"\", pod!=\"\", pod!~\".*dcgm-exporter.*\"})))[$__range:5m]))"
      }]
    }
  ]
}
