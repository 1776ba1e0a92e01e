"""Tests against a real API server, and the benchmarks. docs/development.md says how to run them.

`make e2e-node` needs SLICETOLL_E2E_KUEUE, SLICETOLL_E2E_CRDS, root, Debian, cgroup v1, buildah, iproute2 and
util-linux. It makes one run at a time, and leaves a failed run's logs in `.cache/node-logs`. Only SIGKILL leaves
cgroups and `/tmp/slicetoll-node-*` behind. Two variables add tests to it:

- SLICETOLL_E2E_DAS names a folder with the programs `das-scheduler` and `das-daemonset`.
- SLICETOLL_E2E_NVIDIA_PLUGIN names the `gpu-kubelet-plugin` of NVIDIA's DRA driver, linked with the mock of NVML that
  `node/real_driver.py` describes.

`make e2e-operators` needs Kueue too, and SLICETOLL_E2E_OPERATORS, a folder with any of the programs that
`harness/operators.py` names. Put each operator's CRDs and webhook configurations in SLICETOLL_E2E_CRDS, less the
Training Operator's MPIJob. Spark needs Java, and a distribution in the folder `spark/`.

The other variables are these:

- SLICETOLL_E2E_SEED is another seed for the long run in `test_full_cluster.py`.
- SLICETOLL_DAS_SAMPLES names a folder of DAS's samples and results, for the parity tests.
- SLICETOLL_DRIVER_SAMPLES names a folder of the ResourceSlices that NVIDIA's DRA driver publishes, to which the suite's
  own cards are held.
- KUBEBUILDER_ASSETS names a folder of programs to use in place of conda-forge's.
"""
