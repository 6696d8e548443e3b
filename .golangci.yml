version: "2"

run:
  build-tags: [servers, cluster, stores]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layers of docs/architecture.md. Each rule lists the packages of weir that its files may import.
    depguard:
      rules:
        internal:
          files: ["${base-path}/internal/**"]
          list-mode: lax
          allow: [weir/internal]
          deny:
            - { pkg: weir/, desc: "internal imports only itself, in tests too" }
        rotate:
          files: ["${base-path}/rotate/**", "!$test"]
          list-mode: lax
          allow: [weir/internal]
          deny:
            - { pkg: weir/, desc: "rotation meets collection only in the file system" }
        ingest:
          files: ["${base-path}/ingest/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest]
          deny:
            - { pkg: weir/, desc: "collection builds without cgo; cmd supplies the warehouse sink" }
        ingest-core:
          files: ["${base-path}/ingest/*.go", "!$test"]
          list-mode: lax
          allow: [weir/internal]
          deny:
            - { pkg: weir/, desc: "the pipeline depends on no component" }
        ingest-javacompat:
          files: ["${base-path}/ingest/javacompat/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat]
          deny:
            - { pkg: weir/, desc: "javacompat depends on no component or codec" }
        ingest-support:
          files: ["${base-path}/ingest/codec/**", "${base-path}/ingest/logfile/**", "${base-path}/ingest/deadletter/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat, weir/ingest/codec, weir/ingest/logfile]
          deny:
            - { pkg: weir/, desc: "support packages depend on no component" }
        ingest-source:
          files: ["${base-path}/ingest/source/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat, weir/ingest/codec, weir/ingest/logfile, weir/ingest/source]
          deny:
            - { pkg: weir/, desc: "a source depends on no other kind of component" }
        ingest-channel:
          files: ["${base-path}/ingest/channel/**", "${base-path}/ingest/interceptor/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat, weir/ingest/codec, weir/ingest/deadletter]
          deny:
            - { pkg: weir/, desc: "a channel or an interceptor depends on no other component" }
        ingest-sink:
          files: ["${base-path}/ingest/sink/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat, weir/ingest/codec, weir/ingest/deadletter, weir/ingest/sink]
          deny:
            - { pkg: weir/, desc: "a sink depends on no other kind of component" }
        ingest-protocol:
          files: ["${base-path}/ingest/kafka/**", "${base-path}/ingest/avrorpc/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/ingest$, weir/ingest/javacompat, weir/ingest/codec, weir/ingest/deadletter, weir/ingest/source/listener, weir/ingest/source/rpcserver]
          deny:
            - { pkg: weir/, desc: "a protocol depends on no other component" }
        warehouse:
          files: ["${base-path}/etl/warehouse/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/etl/warehouse]
          deny:
            - { pkg: weir/, desc: "the warehouse is below the loader and analytics" }
        etl-support:
          files: ["${base-path}/etl/logformat/**", "${base-path}/etl/enrich/**", "${base-path}/etl/parquetwriter/**", "${base-path}/etl/sessionize/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/etl/enrich/geoip/internal]
          deny:
            - { pkg: weir/, desc: "parsing, enrichment, sessionizing and encoding are independent of each other" }
        etl:
          files: ["${base-path}/etl/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/etl]
          deny:
            - { pkg: weir/, desc: "etl imports only itself and internal" }
        analytics:
          files: ["${base-path}/analytics/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/analytics$, weir/etl/warehouse, weir/etl/classify]
          deny:
            - { pkg: weir/, desc: "analytics sees the rest of weir through the warehouse and its classification" }
        dashboard:
          files: ["${base-path}/dashboard/**", "!$test"]
          list-mode: lax
          allow: [weir/internal, weir/dashboard, weir/analytics$, weir/analytics/export]
          deny:
            - { pkg: weir/, desc: "the dashboard gets its data from analytics" }
            - { pkg: database/sql, desc: SQL belongs in analytics }
        testutil:
          files: ["$all", "!$test", "!${base-path}/internal/testutil/**", "!${base-path}/bench/**", "!**/clitest/**", "!**/contracttest/**", "!**/keystoretest/**"]
          deny:
            - { pkg: weir/internal/testutil, desc: test support is only for tests }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [weir/]
