# The tests' own image: the stand-in kubelet plugins, and a shell for the workloads. Build it from this folder.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE}
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir 'grpcio>=1.66,<2'
COPY *.py /
# With no command it only waits, which is all that containerd wants of a Pod's sandbox.
CMD ["sleep", "infinity"]
