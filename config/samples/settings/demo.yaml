# Settings for ../demo: a cluster with two GPU models. Give this file to --config, not to kubectl.
apiVersion: slicetoll.io/v1alpha1
kind: Configuration
backend: dra
gpus:
  models:  # the value of each Node's label nvidia.com/gpu.product, and its card
    NVIDIA-A100-SXM4-40GB: a100-40gb
    NVIDIA-H100-80GB-HBM3: h100-80gb
