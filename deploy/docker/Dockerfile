# From the repository root:
#     docker build -f deploy/docker/Dockerfile -t weir .
#     docker build -f deploy/docker/Dockerfile -t weir-agent --target weir-agent .
# weir links to glibc dynamically, so the build and runtime images use the same Debian release.
FROM golang:1.27-trixie AS source
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN mkdir -p /out/data

FROM source AS build-agent
RUN make weir-agent && CGO_ENABLED=0 deploy/package/licences weir-agent >copyright

FROM source AS build
RUN make weir && deploy/package/licences weir >copyright

FROM gcr.io/distroless/static-debian13:nonroot AS weir-agent
COPY --from=build-agent /src/weir-agent /usr/bin/
COPY --from=build-agent /src/copyright /usr/share/doc/weir-agent/
COPY --from=source --chown=nonroot:nonroot /out/data /var/lib/weir
ENV WEIR_DATA=/var/lib/weir
VOLUME /var/lib/weir
CMD ["weir-agent", "run", "/var/log/nginx"]

# The Makefile links the C++ runtime for DuckDB statically, so weir needs only glibc.
FROM gcr.io/distroless/base-nossl-debian13:nonroot AS weir
COPY --from=build /src/weir /usr/bin/
COPY --from=build /src/copyright /usr/share/doc/weir/
COPY --from=source --chown=nonroot:nonroot /out/data /var/lib/weir
# weir requires WEIR_PASSWORD to listen on a non-loopback address.
ENV WEIR_DATA=/var/lib/weir WEIR_LISTEN=:7180
VOLUME /var/lib/weir
EXPOSE 7180
CMD ["weir", "run", "/var/log/nginx"]
