FROM python:3.13-slim-trixie AS build

WORKDIR /source

COPY . .

RUN pip install --no-cache-dir "uv==$(sed -n '/^name = "uv"/{n;s/[^0-9.]//gp;}' uv.lock)" \
    && UV_PROJECT_ENVIRONMENT=/opt/tenet uv sync --locked --no-dev --no-editable --compile-bytecode

FROM python:3.13-slim-trixie

# Node and a compiler are here for the repositories' sake. Other toolchains are fetched when needed.
# Valgrind profiles Rust workloads where perf is not allowed.
# Debian's mirrors drop superseded versions, so pinned ones would stop installing.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap build-essential git mount nftables nodejs npm \
        redis-server slirp4netns util-linux valgrind \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tenet \
    && install -d -o tenet -g tenet -m 700 /var/lib/tenet \
    && ln -s /opt/tenet/bin/tenet /usr/local/bin/tenet

COPY --from=build /opt/tenet /opt/tenet

USER 10001

WORKDIR /home/tenet

ENV TENET_HOME=/var/lib/tenet TENET_HOST=0.0.0.0 TENET_PORT=8000

# The sandbox's overlay can't keep its changes on the container's own overlay file system.
VOLUME /var/lib/tenet

EXPOSE 8000

HEALTHCHECK --start-period=30s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['TENET_PORT'])); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]

ENTRYPOINT ["tenet"]

CMD ["serve"]
