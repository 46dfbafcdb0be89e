FROM python:3.11-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/countersign \
    && /opt/countersign/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[feishu,otel,slack]"

FROM python:3.11-slim-trixie
# `backup` and `restore` need a client of the server's major version. This one is 17.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/countersign countersign
COPY --from=build /opt/countersign /opt/countersign
ENV PATH=/opt/countersign/bin:$PATH \
    COUNTERSIGN_DATA_DIR=/var/lib/countersign \
    COUNTERSIGN_LOG_FORMAT=json
USER 10001
WORKDIR /var/lib/countersign
EXPOSE 8000
ENTRYPOINT ["countersign"]
CMD ["web", "--host=0.0.0.0"]
