{{- /* The sidecar's own manifests, moved to this release's namespace and account. */}}
{{- $settings := include "slicetoll.settings" . | fromJson }}
{{- $usesClaims := include "slicetoll.usesClaims" . }}
{{- $advertise := eq (toString .Values.advertise) "true" }}
{{- if eq (toString .Values.advertise) "auto" }}
{{- $advertise = and (not $usesClaims) (include "slicetoll.advertiseIsNeeded" $settings) }}
{{- else if and .Values.advertise (not (has (toString .Values.advertise) (list "true" "false"))) }}
{{- fail "advertise is auto, true or false" }}
{{- end }}
{{- $wanted := dict "base" true "dra" $usesClaims "advertise" $advertise "prometheus" .Values.prometheus }}
{{- range $name, $isWanted := $wanted }}
{{- if $isWanted }}
{{- range $.Files.Get (printf "files/%s.yaml" $name) | splitList "\n---\n" }}
{{- $object := . | replace "kueue-controller-manager" "slicetoll" | replace "kueue-system" $.Release.Namespace | fromYaml }}
{{- if eq $object.kind "Deployment" }}
{{- $pod := $object.spec.template }}
{{- $_ := set $pod.metadata "annotations" (dict "checksum/settings" (toYaml $.Values.settings | sha256sum)) }}
{{- $_ = set $pod.spec "imagePullSecrets" $.Values.imagePullSecrets }}
{{- $_ = set $pod.spec "nodeSelector" $.Values.nodeSelector }}
{{- $_ = set $pod.spec "tolerations" $.Values.tolerations }}
{{- $_ = set (first $pod.spec.containers) "image" $.Values.image }}
{{- else if and (eq $name "base") (eq $object.kind "ClusterRole") }}
{{- range $settings.kinds }}
{{- $rule := dict "apiGroups" (list (dir .apiVersion)) "resources" (list .plural) "verbs" (list "get") }}
{{- $_ := set $object "rules" (append $object.rules $rule) }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
