# Settings that name DAS, as an install needs that is to move to it. Give this file to --config, not to kubectl.
apiVersion: slicetoll.io/v1alpha1
kind: Configuration
backend: das
