ARG BUILDER=golang:1.26
ARG BROWSER_BASE=debian:12-slim
FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=""
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X github.com/probe/probe/internal/version.stamped=${VERSION}" -o /probe ./cmd/probe \
 && mkdir /empty

# With Chromium, for browser steps: --target browser
FROM ${BROWSER_BASE} AS browser
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates chromium fonts-liberation fonts-noto-color-emoji tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build /probe /probe
ENV PROBE_CONFIG=/etc/probe PROBE_STORAGE_PATH=/data/probe.db
USER 65532:65532
VOLUME /data
EXPOSE 9470 9471
HEALTHCHECK --interval=30s --timeout=10s --start-period=15s CMD ["/probe", "health"]
# A browser that is stopped leaves orphans, which process 1 must reap.
ENTRYPOINT ["/usr/bin/tini", "-s", "--", "/probe"]
CMD ["run"]

# The last stage is the default.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build /probe /probe
ENV PROBE_CONFIG=/etc/probe PROBE_STORAGE_PATH=/data/probe.db
USER 65532:65532
VOLUME /data
EXPOSE 9470 9471
HEALTHCHECK --interval=30s --timeout=10s --start-period=15s CMD ["/probe", "health"]
ENTRYPOINT ["/probe"]
CMD ["run"]
