discovery.type: single-node
network.host: 127.0.0.1
http.port: @OPENSEARCH_HTTP:PORT@
transport.port: @OPENSEARCH_TRANSPORT:PORT@
path.data: @DIR@/data
path.logs: @DIR@/logs
cluster.routing.allocation.disk.threshold_enabled: false
# Less than the sink's initial request size, so that the sink receives status 413.
http.max_content_length: 3mb
