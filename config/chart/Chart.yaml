# Written by make generate. Do not edit.
apiVersion: v2
name: slicetoll
description: slicetoll as a Deployment of its own, for clusters where Kueue's pod cannot be changed
version: 0.4.0
appVersion: 0.4.0
kubeVersion: ">=1.34.0-0"
