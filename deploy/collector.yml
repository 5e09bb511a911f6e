# An OpenTelemetry Collector that takes a fleet's feeds and passes them to a backend that speaks OTLP.
#   COLLECTOR_HOST   the address to listen on; loopback unless set
#   BACKEND_URL      Prometheus 3 with --web.enable-otlp-receiver: http://HOST:9090/api/v1/otlp
#                    VictoriaMetrics with -opentelemetry.usePrometheusNaming: http://HOST:8428/opentelemetry
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:4317
        max_recv_msg_size_mib: 32
      http:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
  batch:
    send_batch_max_size: 10000

exporters:
  otlphttp:
    endpoint: ${env:BACKEND_URL}

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlphttp]
