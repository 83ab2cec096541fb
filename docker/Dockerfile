# Built from the root of the repository: docker build -f docker/Dockerfile .
# That image reaches Spark through Spark Connect. With --target spark it holds Spark itself, and Java.
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15 && uv venv /opt/recaudit
ENV VIRTUAL_ENV=/opt/recaudit UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY requirements-image.txt ./
RUN uv pip install --requirement requirements-image.txt
COPY . ./
RUN uv pip install --no-deps .

FROM build AS build-spark
RUN uv pip uninstall pyspark-client && uv pip install --constraint requirements-dev.txt "pyspark[connect]"

FROM python:3.11-slim-bookworm AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl fonts-dejavu-core libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 recaudit \
    && install --directory --owner recaudit /data
# Numba cannot keep its compiled kernels beside the code, which this user may not change.
ENV PATH=/opt/recaudit/bin:$PATH RECAUDIT_DATA_DIR=/data NUMBA_CACHE_DIR=/home/recaudit/numba
WORKDIR /home/recaudit
EXPOSE 8000
ENTRYPOINT ["recaudit"]
CMD ["serve", "--host", "0.0.0.0"]

FROM base AS spark
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-spark /opt/recaudit /opt/recaudit
USER 10001
RUN python -m recaudit.pipeline.warming

FROM base AS service
COPY --from=build /opt/recaudit /opt/recaudit
USER 10001
RUN python -m recaudit.pipeline.warming
