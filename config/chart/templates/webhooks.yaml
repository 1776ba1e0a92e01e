{{- /* Webhooks that are written out. Without the value `webhooks`, the controller keeps them: see shared.yaml. */}}
{{- if .Values.webhooks }}
  {{- $configuration := fromYaml .Values.webhooks }}
  {{- $remedy := printf "leave it out, or pass the output of `slicetoll manifests --config FILE --namespace %s --kueue-namespace %s` with --set-file webhooks=FILE" .Release.Namespace .Values.kueueNamespace }}
  {{- if not $configuration.webhooks }}
    {{- fail (print "webhooks is not a MutatingWebhookConfiguration; " $remedy) }}
  {{- end }}
  {{- /* That command notes each value that the webhooks depend on. */}}
  {{- $values := include "slicetoll.settings" . | fromJson | merge (dict "namespace" .Release.Namespace "kueueNamespace" .Values.kueueNamespace) }}
  {{- /* The command asks no cluster, so it must be told of a back end that an earlier revision has found. */}}
  {{- if eq $values.backend "auto" }}
    {{- $found := lookup "v1" "ConfigMap" .Release.Namespace "slicetoll-found" | dig "data" "found.json" "{}" | fromJson }}
    {{- $_ := set $values "backend" ($found.backend | default (.Files.Get "files/settings.yaml" | fromYaml).assumedBackend) }}
  {{- end }}
  {{- $others := list }}
  {{- range $key, $printedFor := dig "metadata" "annotations" "slicetoll.io/printed-for" "{}" $configuration | fromJson }}
    {{- $value := $values }}
    {{- range splitList "." $key }}{{ $value = get $value . }}{{ end }}
    {{- if ne (toJson $value) (toJson $printedFor) }}{{ $others = append $others $key }}{{ end }}
  {{- end }}
  {{- if $others }}
    {{- fail (printf "webhooks is for another %s; %s" (join ", " $others) $remedy) }}
  {{- end }}
{{ toYaml $configuration }}
{{- else }}
  {{- /* Those of the release's last revision stay in force until the controller has written its own. */}}
  {{- $earlier := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "slicetoll" }}
  {{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $earlier) .Release.Name }}
    {{- $annotations := set (omit $earlier.metadata.annotations "meta.helm.sh/release-name" "meta.helm.sh/release-namespace") "slicetoll.io/replaced-by" "slicetoll-webhooks" }}
{{ toYaml (set $earlier "metadata" (dict "name" "slicetoll" "labels" $earlier.metadata.labels "annotations" $annotations)) }}
  {{- end }}
{{- end }}
