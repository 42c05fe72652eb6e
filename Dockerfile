FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/questledger \
    && uv pip install --no-cache --compile-bytecode --python /opt/questledger/bin/python \
        --constraints requirements.lock '.[clickhouse,graphql,s3]'

FROM python:3.11-slim-bookworm
# PostgreSQL 15, for the embedded database and for backups. The package's own cluster is not wanted.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-common tini \
    && echo 'create_main_cluster = false' >> /etc/postgresql-common/createcluster.conf \
    && apt-get install --yes --no-install-recommends postgresql-15 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data questledger \
    && install --directory --owner questledger --mode 0700 /data
COPY --from=build /opt/questledger /opt/questledger
ENV PATH=/opt/questledger/bin:$PATH QUESTLEDGER_DATA=/data QUESTLEDGER_HOST=0.0.0.0 QUESTLEDGER_PORT=8000
USER questledger
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD python -c "import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/readyz' % os.environ['QUESTLEDGER_PORT'])"
ENTRYPOINT ["tini", "--", "questledger"]
CMD ["serve"]
