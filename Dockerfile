# Build from the repository root: make image
# BASE is any image whose python3 is 3.11 or newer and has the venv module.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/venv
COPY . /src
RUN /opt/venv/bin/pip install --no-cache-dir --no-compile --constraint /src/requirements.lock /src \
 && /opt/venv/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/venv /opt/venv
# A read-only root cannot cache bytecode, and the slim images ship the standard library without it.
RUN stdlib=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))') \
 && python3 -m compileall -q -x '/(test|tests)/' --invalidation-mode unchecked-hash "$stdlib" /opt/venv
# The command that the DAS operator gives its webhook: see docs/migrating-from-das.md.
RUN ln -s /opt/venv/bin/slicetoll /usr/bin/das-webhook
# The user has no passwd entry, and importing kubernetes_asyncio fails without a home.
ENV HOME=/ PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
# Kueue's pod sets runAsNonRoot without a user, which the kubelet can check only against a number.
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["slicetoll"]
CMD ["serve"]
