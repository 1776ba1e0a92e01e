{{- /*
"true" if some Node relies on `slicetoll advertise`, or nobody else offers the quota resource: as is_needed in
admission/advertise/plan.py. `helm template` sees no Nodes and so brings it along, which leaves others' values alone.
*/}}
{{- define "slicetoll.advertiseIsNeeded" }}
  {{- $relied := false }}
  {{- $offered := false }}
  {{- range $node := (lookup "v1" "Node" "" "").items }}
    {{- $capacity := dig "status" "capacity" dict $node }}
    {{- $written := dig "metadata" "annotations" "slicetoll.io/advertised" "" $node | splitn "=" 2 }}
    {{- /* The API server spells 2000 as 2k. A kubelet leaves 0 when it registers again. */}}
    {{- $ours := list "" "0" $written._1 (regexReplaceAll "000$" (toString $written._1) "k") }}
    {{- $relied = or $relied (and $written._1 (has (get $capacity $written._0) $ours)) }}
    {{- $offered = or $offered (not (has (get $capacity $.quotaResource) (list "" "0"))) }}
  {{- end }}
  {{- if or $relied (not $offered) }}true{{ end }}
{{- end }}
