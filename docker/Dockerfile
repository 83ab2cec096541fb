# Built from the root of the repository: docker build -f docker/Dockerfile .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15 && uv venv /opt/recaudit
ENV VIRTUAL_ENV=/opt/recaudit UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY requirements-image.txt ./
RUN uv pip install --requirement requirements-image.txt
COPY . ./
RUN uv pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl fonts-dejavu-core libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 recaudit \
    && install --directory --owner recaudit /data
COPY --from=build /opt/recaudit /opt/recaudit
# Numba cannot keep its compiled kernels beside the code, which this user may not change.
ENV PATH=/opt/recaudit/bin:$PATH RECAUDIT_DATA_DIR=/data NUMBA_CACHE_DIR=/home/recaudit/numba
USER 10001
WORKDIR /home/recaudit
RUN python -m recaudit.pipeline.warming
EXPOSE 8000
ENTRYPOINT ["recaudit"]
CMD ["serve", "--host", "0.0.0.0"]
