{{- /* The settings as they were given, as JSON. With --set-file they come as text. */}}
{{- define "slicetoll.given" }}
  {{- $given := .Values.settings }}
  {{- if kindIs "string" $given }}
    {{- $given = fromYaml $given }}
    {{- with $given.Error }}{{ fail (print "settings is neither a map nor the text of a settings file: " .) }}{{ end }}
  {{- end }}
  {{- toJson ($given | default dict) }}
{{- end }}

{{- /*
The settings as the server will see them, as JSON: every key, with null or nothing standing for its default.
A mistyped key stops the chart here, before it starts pods that could not run.
*/}}
{{- define "slicetoll.settings" }}
  {{- $known := .Files.Get "files/settings.yaml" | fromYaml }}
  {{- $settings := $known.defaults }}
  {{- include "slicetoll.overlay" (list $settings (include "slicetoll.given" . | fromJson) "settings") }}
  {{- if not (hasKey $known.usesClaims (toString $settings.backend)) }}
    {{- fail (printf "settings.backend is %s" (keys $known.usesClaims | sortAlpha | join " or ")) }}
  {{- end }}
  {{- if not (has $settings.mode (list "enforce" "audit")) }}
    {{- fail "settings.mode is enforce or audit" }}
  {{- end }}
  {{- range $key, $value := $settings.managedNamespaceSelector.matchLabels }}
    {{- if not (kindIs "string" $value) }}
      {{- fail (printf "settings.managedNamespaceSelector.matchLabels.%s must be text: quote it, or use --set-string" $key) }}
    {{- end }}
  {{- end }}
  {{- toJson $settings }}
{{- end }}

{{- /* Takes a section's defaults, what was given for it, and its name. Changes the first. */}}
{{- define "slicetoll.overlay" }}
  {{- $section := index . 0 }}
  {{- range $key, $value := index . 1 }}
    {{- $name := print (index $ 2) "." $key }}
    {{- $default := get $section $key }}
    {{- if not (hasKey $section $key) }}
      {{- fail (printf "%s is unknown; the keys here are %s" $name (keys $section | sortAlpha | join ", ")) }}
    {{- else if kindIs "invalid" $value }}
    {{- else if ne (kindOf $value) (kindOf $default) }}
      {{- $words := dict "map" "a map" "slice" "a list" "bool" "true or false" "string" "text" }}
      {{- fail (printf "%s must be %s, not %s" $name (get $words (kindOf $default)) (toJson $value)) }}
    {{- else if and $default (kindIs "map" $default) }}
      {{- include "slicetoll.overlay" (list $default $value $name) }}
    {{- else }}
      {{- $_ := set $section $key $value }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* "true" if the back end may give Pods resource claims. */}}
{{- define "slicetoll.usesClaims" }}
  {{- $backend := (include "slicetoll.settings" . | fromJson).backend }}
  {{- if get (.Files.Get "files/settings.yaml" | fromYaml).usesClaims $backend }}true{{ end }}
{{- end }}

{{- /* A change rolls the server and the controller, which acts only while the two have the same. */}}
{{- define "slicetoll.revision" }}
  {{- pick .Values "image" "settings" "kueueNamespace" | toJson | sha256sum | trunc 16 }}
{{- end }}
