FROM python:3.11-slim AS build
RUN python -m venv /opt/prunery
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY app app
COPY workers workers
COPY migrations migrations
RUN /opt/prunery/bin/pip install --no-cache-dir -c requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home prunery && install -d -o prunery /data
COPY --from=build /opt/prunery /opt/prunery
ENV PATH=/opt/prunery/bin:$PATH PRUNERY_DATA_DIR=/data
USER 10001
WORKDIR /home/prunery
# Compile the kernels now, and for any processor, so that containers start at once on every host.
ENV NUMBA_CPU_NAME=generic
RUN python -c "from prunery.tuning.warm import warm; warm(print)"
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["prunery", "serve", "--host", "0.0.0.0", "--port", "8000"]
