{{- /*
What `slicetoll manifests` prints for these values, or an error.

That command notes in an annotation all that the webhooks depend on, and $inputs is the same for these values. Webhooks
that are given must agree with it wholly. files/webhooks.yaml must agree but for what can be changed here.
*/}}
{{- $settings := include "slicetoll.settings" . | fromJson }}
{{- $spared := concat (list "kube-system" .Release.Namespace .Values.kueueNamespace) $settings.exemptNamespaces | sortAlpha | uniq }}
{{- $requirements := (include "slicetoll.requirements" $settings.managedNamespaceSelector | fromJson).list }}
{{- $kinds := list }}
{{- range $settings.kinds }}
  {{- $managedBy := "" }}
  {{- if kindIs "map" .managedBy }}{{ $managedBy = .managedBy.path | default "spec.managedBy" }}{{ end }}
  {{- $kinds = append $kinds (concat (list .apiVersion .kind .plural $managedBy) (.templates | default list)) }}
{{- end }}
{{- $adjustable := dict
  "namespace" .Release.Namespace
  "kueueNamespace" .Values.kueueNamespace
  "mode" $settings.mode
  "backend" $settings.backend
  "exemptNamespaces" $spared
  "managedNamespaceSelector" $requirements
}}
{{- $inputs := dict
  "quotaResource" $settings.quotaResource
  "manageJobsWithoutQueueName" $settings.manageJobsWithoutQueueName
  "unqueued" (ne $settings.unqueued "allow")
  "das.schedulerName" (eq $settings.das.schedulerName "default-scheduler")
  "dra.priceUserTemplates" $settings.dra.priceUserTemplates
  "gpus.chargeWhole" $settings.gpus.chargeWhole
  "multiKueue.enabled" $settings.multiKueue.enabled
  "resize.autoElastic" $settings.resize.autoElastic
  "kinds" $kinds
}}
{{- range $key, $value := $adjustable }}{{ $_ := set $inputs $key $value }}{{ end }}

{{- $own := .Files.Get "files/webhooks.yaml" | replace "kueue-system" .Values.kueueNamespace | replace "release-namespace" .Release.Namespace }}
{{- $configuration := fromYaml (.Values.webhooks | default $own) }}
{{- $annotation := "slicetoll.io/generated-for" }}
{{- $generatedFor := dig "metadata" "annotations" $annotation "{}" $configuration | fromJson }}
{{- $others := list }}
{{- range $key, $value := $inputs }}
  {{- if and (ne (toJson $value) (toJson (get $generatedFor $key))) (or $.Values.webhooks (not (hasKey $adjustable $key))) }}
    {{- $others = append $others $key }}
  {{- end }}
{{- end }}
{{- $remedy := printf "pass the output of `slicetoll manifests --config FILE --namespace %s --kueue-namespace %s` with --set-file webhooks=FILE" .Release.Namespace .Values.kueueNamespace }}
{{- if not $generatedFor }}
  {{- fail (print "webhooks is for another release of slicetoll, or is some other file; " $remedy) }}
{{- else if and $others .Values.webhooks }}
  {{- fail (printf "webhooks is for another %s; %s" (join ", " $others) $remedy) }}
{{- else if $others }}
  {{- fail (printf "the chart cannot work out the webhooks for %s; %s" (join ", " $others) $remedy) }}
{{- end }}

{{- if not .Values.webhooks }}
  {{- $opposites := dict "In" "NotIn" "NotIn" "In" "Exists" "DoesNotExist" "DoesNotExist" "Exists" }}
  {{- $notSpared := list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $spared) }}
  {{- $usesClaims := include "slicetoll.usesClaims" . }}
  {{- $webhooks := list }}
  {{- range $webhook := $configuration.webhooks }}
    {{- $_ := set $webhook "failurePolicy" (eq $settings.mode "audit" | ternary "Ignore" "Fail") }}
    {{- if and $usesClaims (eq $webhook.clientConfig.service.path "/mutate-pod") }}
      {{- $_ = set $webhook "sideEffects" "NoneOnDryRun" }}
    {{- end }}
    {{- /* The file's own selector, Exists or its opposite, shows which namespaces the webhook is for. */}}
    {{- $side := (last $webhook.namespaceSelector.matchExpressions).operator }}
    {{- if eq $side "DoesNotExist" }}
      {{- range $index, $failed := $requirements }}
        {{- $outside := deepCopy $webhook }}
        {{- $opposite := set (deepCopy $failed) "operator" (get $opposites $failed.operator) }}
        {{- $_ = set $outside "name" (replace "outside-0." (printf "outside-%d." $index) $webhook.name) }}
        {{- $_ = set $outside.namespaceSelector "matchExpressions" (concat $notSpared (slice $requirements 0 $index) (list $opposite)) }}
        {{- $webhooks = append $webhooks $outside }}
      {{- end }}
    {{- else }}
      {{- $_ = set $webhook.namespaceSelector "matchExpressions" (eq $side "Exists" | ternary $requirements list | concat $notSpared) }}
      {{- $webhooks = append $webhooks $webhook }}
    {{- end }}
  {{- end }}
  {{- $_ := set $configuration "webhooks" $webhooks }}
  {{- $_ = set $configuration.metadata.annotations $annotation (toJson $inputs) }}
{{- end }}
{{ toYaml $configuration }}
