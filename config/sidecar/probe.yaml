# `make install` sends this as a dry run, to see that the API server reaches the sidecar.
apiVersion: v1
kind: Pod
metadata:
  generateName: slicetoll-install-
  # Only slicetoll reads this, and it has something to say of it in either mode. DAS's webhook would rewrite a slice.
  annotations: {slicetoll.io/request: probe}
spec:
  containers:
  - {name: main, image: none}
