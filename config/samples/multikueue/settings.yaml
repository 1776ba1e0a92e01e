backend: das  # or dra
gpus:
  models:
    NVIDIA-H100-80GB-HBM3: h100-80gb
