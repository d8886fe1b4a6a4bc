# From the top of the repository: docker build -f deploy/Dockerfile -t stability-monitor:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /src
COPY README.md constraints.txt pyproject.toml ./
COPY monitor ./monitor
RUN python -m venv /opt/monitor \
 && /opt/monitor/bin/pip install --no-cache-dir --constraint constraints.txt ".[notify,cluster]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin monitor \
 && install -d -o monitor -g monitor -m 0700 /var/lib/stability-monitor
COPY --from=build /opt/monitor /opt/monitor
# This address is beyond loopback, so the daemon refuses to start until it is given tokens.
# The data is a level below the volume, whose own root may belong to another user.
ENV PATH=/opt/monitor/bin:$PATH \
    MONITOR_LISTEN=0.0.0.0:8470 \
    MONITOR_DATA_DIR=/var/lib/stability-monitor/data
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/stability-monitor
VOLUME /var/lib/stability-monitor
EXPOSE 8470
HEALTHCHECK --start-period=10m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8470); c.request('GET', '/-/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["monitor"]
CMD ["serve"]
