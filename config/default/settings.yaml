# The defaults. docs/reference.md lists every key.
apiVersion: slicetoll.io/v1alpha1
kind: Configuration
