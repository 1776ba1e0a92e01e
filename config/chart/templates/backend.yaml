{{- /* On the default back end, such a cluster would admit jobs that never start. `make install` checks the same. */}}
{{- if and .Release.IsInstall (not (get (include "slicetoll.given" . | fromJson) "backend")) }}
  {{- $class := (include "slicetoll.settings" . | fromJson).dra.deviceClassName }}
  {{- if and (.Capabilities.APIVersions.Has "resource.k8s.io/v1") (lookup "resource.k8s.io/v1" "DeviceClass" "" $class) }}
    {{- $offered := list }}
    {{- range (lookup "v1" "Node" "" "").items }}{{ $offered = concat $offered (dig "status" "capacity" dict . | keys) | uniq }}{{ end }}
    {{- if not (contains "mig.das.com/" (join " " $offered)) }}
      {{- fail (printf "this cluster has NVIDIA's DRA driver (the DeviceClass %s) and no Node with DAS, which is the default back end; add --set settings.backend=dra, or settings.backend=das if DAS is to come" $class) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- /* With --reuse-values, a --set under settings takes the place of a whole file that --set-file gave earlier. */}}
{{- if not (get (include "slicetoll.given" . | fromJson) "backend") }}
  {{- $stored := lookup "v1" "ConfigMap" .Release.Namespace "slicetoll-settings" | dig "data" "settings.yaml" "" | fromYaml }}
  {{- $default := (include "slicetoll.settings" . | fromJson).backend }}
  {{- if ne ($stored.backend | default $default) $default }}
    {{- fail (printf "the installed settings have backend: %s, and these name none; give all the settings again, or set settings.backend=%s to change it" $stored.backend $default) }}
  {{- end }}
{{- end }}
