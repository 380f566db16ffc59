FROM python:3.11.13-slim-bookworm

# Add `models` for a model or a reranker other than the defaults.
ARG EXTRAS=postgres,otel,smb,ldap,s3
ENV PIP_NO_CACHE_DIR=1 \
    SOURCEGATE_CACHE=/opt/models \
    SOURCEGATE_STORE=/data/store

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE NOTICE ./
COPY src src
# The compiler is for python-ldap alone, which has no wheels.
RUN apt-get update \
 && apt-get install -y --no-install-recommends git openssh-client libldap-2.5-0 libsasl2-2 gcc libc6-dev libldap-dev libsasl2-dev \
 && pip install --constraint constraints.txt ".[$EXTRAS]" \
 && apt-get purge -y --auto-remove gcc libc6-dev libldap-dev libsasl2-dev \
 && rm -rf /var/lib/apt/lists \
 && HF_HOME=/tmp/downloads sourcegate prepare --thorough \
 && rm -rf /tmp/downloads \
 && useradd --uid 10001 --create-home sourcegate \
 && mkdir -p /data \
 && chown -R sourcegate /data /opt/models

USER sourcegate
WORKDIR /data
VOLUME /data
EXPOSE 8420
ENTRYPOINT ["sourcegate"]
CMD ["serve", "--host", "0.0.0.0"]
