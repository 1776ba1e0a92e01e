# The controller stores here what it finds out in place of settings. With no data here, an upgrade leaves that alone.
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicetoll-found
  namespace: kueue-system
