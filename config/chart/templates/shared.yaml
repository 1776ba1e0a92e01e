{{- /* The sidecar's own manifests, moved to this release's namespace, account and Deployment. */}}
{{- $settings := include "slicetoll.settings" . | fromJson }}
{{- $flags := get (dict "auto" list "true" (list "--advertise") "false" (list "--no-advertise")) (toString .Values.advertise) }}
{{- if kindIs "string" $flags }}{{ fail "advertise is auto, true or false" }}{{ end }}
{{- if not .Values.webhooks }}
{{- $flags = concat $flags (list "--registration=slicetoll-webhooks" (print "--kueue-namespace=" .Values.kueueNamespace)) }}
{{- end }}
{{- $wanted := dict "base" true "controller" true "registration" (not .Values.webhooks) "dra" (include "slicetoll.usesClaims" .) "prometheus" .Values.prometheus }}
{{- range $name, $isWanted := $wanted }}
{{- if $isWanted }}
{{- range $.Files.Get (printf "files/%s.yaml" $name) | splitList "\n---\n" }}
{{- $text := . | replace "gpu.das.openshift.io/mem" $settings.quotaResource }}
{{- $object := $text | replace "kueue-controller-manager" "slicetoll" | replace "kueue-system" $.Release.Namespace | fromYaml }}
{{- if eq $object.kind "Deployment" }}
{{- $pod := $object.spec.template.spec }}
{{- range $key, $value := pick $.Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- $_ := set $pod $key $value }}
{{- end }}
{{- $container := first $pod.containers }}
{{- $_ := set $container "image" $.Values.image }}
{{- $_ = set $container "args" (concat $container.args $flags) }}
{{- $_ = set (first $container.env) "value" (include "slicetoll.revision" $) }}
{{- $_ = set $container "resources" ($.Values.controllerResources | default $container.resources) }}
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
