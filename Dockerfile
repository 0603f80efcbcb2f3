FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm pack

FROM node:24-bookworm-slim
# Add the toolchains that your workspaces' gates need.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/codetether-worker-*.tgz /tmp/
# The command is run once so that its code cache is made while the folder can be written.
RUN npm install --global --ignore-scripts --no-audit --no-fund /tmp/codetether-worker-*.tgz \
 && codetether card --data-dir /tmp/first-run \
 && rm -rf /tmp/* /root/.npm \
 && install --directory --owner node --group node /data /workspace
USER node
WORKDIR /workspace
ENV CODETETHER_DATA_DIR=/data
VOLUME /data
EXPOSE 41241
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:41241/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "codetether"]
CMD ["serve", "--host", "0.0.0.0"]
