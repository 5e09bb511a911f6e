# For the Prometheus Operator. Add the labels that your Prometheus's podMonitorSelector asks for, often `release`.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: lanescope
  namespace: lanescope
spec:
  # Makes the job "lanescope", as the rules expect.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: lanescope
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      # The pod, namespace and container of a series are those of the GPU process that it is about.
      honorLabels: true
      relabelings:
        # A node keeps its series when its pod is replaced.
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: labeldrop
          regex: pod|namespace|container
      # With TLS, where the certificate is for the name "lanescope":
      #> scheme: https
      #> tlsConfig: { serverName: lanescope, ca: { secret: { name: lanescope-tls, key: ca.crt } } }
