# Serves one classifier, and holds its models, so that it starts offline. See docs/how-to/serve.md.
#   docker build --build-arg CLASSIFIER=student -t classifier .
#   docker build --build-arg CLASSIFIER=saved/blend --build-arg INSTALL="./serving[torch]" -t classifier .
#   docker run -e FEWSHOT_TOKEN -p 127.0.0.1:8000:8000 classifier
FROM python:3.12-slim
ARG INSTALL=./serving
ENV HF_HOME=/srv/fewshot/models FEWSHOT_CACHE=/srv/fewshot/cache ORT_DISABLE_TELEMETRY=1

RUN useradd --create-home --home-dir /srv/fewshot fewshot
USER fewshot
WORKDIR /srv/fewshot
RUN python -m venv venv
ENV PATH=/srv/fewshot/venv/bin:$PATH PIP_NO_CACHE_DIR=1

COPY --chown=fewshot requirements.txt source/requirements.txt
COPY --chown=fewshot serving source/serving
COPY --chown=fewshot data source/data
COPY --chown=fewshot fewshot_core source/fewshot_core
RUN cd source && pip install --no-compile "$INSTALL"

ARG CLASSIFIER=student
COPY --chown=fewshot $CLASSIFIER classifier
# Its first answer downloads every model that it needs, and compiles the modules.
RUN python -c "from fewshot_core.deploy.http.server import opened; opened('classifier')"

ENV HF_HUB_OFFLINE=1
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
CMD ["fewshot", "serve", "classifier", "--host", "0.0.0.0", "--port", "8000"]
