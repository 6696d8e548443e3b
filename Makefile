TOOLS := $(CURDIR)/.cache/bin
GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)
# v2.49.2 requires a commit of github.com/anchore/ar that the module proxy does not serve.
NFPM_VERSION := v2.49.1
NFPM := $(TOOLS)/nfpm-$(NFPM_VERSION)
GOVULNCHECK_VERSION := v1.11.0
GOVULNCHECK := $(TOOLS)/govulncheck-$(GOVULNCHECK_VERSION)
SERVERS := internal/testutil/clustertest/servers

.PHONY: weir weir-agent package package-weir package-agent nfpm docs demo run test quick-test race-test server-test cluster-test stores-test soak lint vulncheck bench bench-formats bench-dashboard bench-live bench-components bench-scale bench-cluster bench-stores clean

# weir needs only libc at run time. weir-agent, for web hosts, is fully static.
weir weir-agent:
	deploy/package/compile $@ $@

# Also needs binutils, and dpkg-dev for the format deb. weir is built for this machine's architecture.
DIST := dist
FORMATS := deb rpm tar
MAINTAINER := The weir authors
build_package = NFPM=$(NFPM) MAINTAINER='$(MAINTAINER)' deploy/package/build

package: package-weir package-agent
	cd $(DIST) && sha256sum weir* >SHA256SUMS

package-weir: nfpm
	rm -f $(DIST)/weir_* $(DIST)/weir-[0-9]*
	$(build_package) weir $$(go env GOHOSTARCH) $(DIST) $(FORMATS)

package-agent: nfpm
	rm -f $(DIST)/weir-agent[-_]*
	$(build_package) weir-agent amd64 $(DIST) $(FORMATS)
	$(build_package) weir-agent arm64 $(DIST) $(FORMATS)

nfpm: $(NFPM)

$(NFPM):
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv $(TOOLS)/nfpm $@

# Writes docs/components.md.
docs:
	go test ./cmd/weir -run Reference -update

demo: weir
	./weir demo

# make run LOG=/var/log/nginx/access.log
run: weir
	./weir run $(LOG)

# Needs only Go, gcc and g++. Many tests mostly wait for I/O or timers, so -parallel exceeds the core count.
test:
	go test -parallel 6 -timeout 15m ./...

# The exhaustive suites: every query against the oracle, and a fault at every disk operation.
EXHAUSTIVE_TESTS := MatchOracle|OverlappingVisits|IndependentOfLineOrder|EachDiskOperation

# For use while editing: omits e2e and the exhaustive suites. Go's test cache skips the packages that an edit does not affect.
quick-test:
	@go test -skip '$(EXHAUSTIVE_TESTS)' -parallel 6 -timeout 15m $$(go list ./... | grep -vx weir/e2e)

# The packages whose goroutines share state. To bound the run time, parsers and codecs are omitted, and
# analytics and the warehouse are covered through cmd/internal/server and cmd/internal/collector.
RACE_PACKAGES := ./ingest ./ingest/avrorpc ./ingest/flume ./ingest/kafka ./ingest/channel/... ./ingest/sink/... ./ingest/source/... \
	./etl ./etl/classify ./rotate/... ./cmd/internal/collector ./cmd/internal/server ./cmd/internal/warehousesink ./internal/storage/...

race-test:
	go test -race -vet=off -skip '$(EXHAUSTIVE_TESTS)' -parallel 6 -timeout 15m $(RACE_PACKAGES)

# $(call tagged_test_args,TAG): the `go test` arguments that select only the tests with the build tag TAG.
tagged_files = $(shell grep -rl --include='*_test.go' --exclude-dir=.cache --exclude-dir=node_modules '^//go:build .*$(1)' .)
tagged_test_args = -tags $(1) \
	-run '^($(shell grep -oh '^func Test[A-Za-z0-9_]*' $(tagged_files) | cut -c6- | paste -sd '|'))$$' \
	$(sort $(dir $(tagged_files)))

# Also needs nginx, logrotate, Chromium, systemd's tools, dpkg-dev and root.
server-test: nfpm
	@go test -parallel 4 -count=1 -timeout 15m $(call tagged_test_args,servers)

# Also needs Java 25, Maven, pip, OpenSSL and MIT Kerberos. The packages share the servers, and some tests kill them, hence -p 1.
cluster-test:
	@$(SERVERS) with sh -c '$(SERVERS) start kafka hdfs spark && "$$@"' - \
		go test -v -p 1 -count=1 -timeout 15m $(call tagged_test_args,cluster)

# Runs a command with HBase and OpenSearch started. OpenSearch does not run as root, so CLUSTER_DIR has mode 755.
with_stores = export CLUSTER_DIR=$$(mktemp -d) && chmod 755 $$CLUSTER_DIR && trap '$(SERVERS) stop; rm -r $$CLUSTER_DIR' EXIT && \
	$(SERVERS) with sh -c '$(SERVERS) start hbase opensearch && "$$@"' -

# Also needs Java 25, Maven and micromamba.
stores-test:
	@$(with_stores) go test -v -p 1 -count=1 -timeout 10m $(call tagged_test_args,stores)

soak:
	SOAK_KILLS=200 go test -tags servers -count=1 -timeout 30m -v -run TestSoak ./e2e

# Also needs Node.js, to type-check the page.
lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	go vet -tags servers,cluster,stores ./...
	CGO_ENABLED=0 go build -o /dev/null ./cmd/weir-agent
	cd dashboard && npm install --no-audit --no-fund --no-package-lock && npm run check

$(GOLANGCI_LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv $(TOOLS)/golangci-lint $@

# Needs access to vuln.go.dev. CI does not run it, because its result changes without a commit.
vulncheck: $(GOVULNCHECK)
	$(GOVULNCHECK) ./...

$(GOVULNCHECK):
	GOBIN=$(TOOLS) go install golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION)
	mv $(TOOLS)/govulncheck $@

# Also needs GoAccess, rsyslog, Java 25 and Maven.
bench: weir weir-agent
	go run ./bench report
	CLUSTER_JAVA_OPTS= go run ./bench agent

bench-components: weir-agent
	go run ./bench components

bench-scale: weir
	go run ./bench scale

bench-cluster: weir weir-agent
	@export CLUSTER_JAVA_OPTS= && $(SERVERS) with sh -c '$(SERVERS) start kafka hdfs spark && go run ./bench cluster'

bench-formats: weir
	go run ./bench formats

bench-dashboard: weir
	go run ./bench dashboard

bench-live: weir
	go run ./bench live

bench-stores: weir-agent
	@export CLUSTER_JAVA_OPTS= && $(with_stores) go run ./bench stores

clean:
	rm -rf weir weir-agent dist .cache dashboard/node_modules
