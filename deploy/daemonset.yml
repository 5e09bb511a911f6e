# Build the image from the Dockerfile, push it to your registry, and put its name below.
apiVersion: v1
kind: Namespace
metadata:
  name: lanescope
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lanescope
  namespace: lanescope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lanescope
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lanescope
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '19400'
    spec:
      # For the node's own network interfaces, and the names of its GPU processes.
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: lanescope
          image: lanescope:0.1.0
          # To send to a collector too, add: --otlp=grpc://COLLECTOR:4317
          args: [serve]
          env:
            - name: LANESCOPE_LISTEN
              value: ':19400'
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.node.name=$(NODE_NAME),service.instance.id=$(NODE_NAME)
          ports:
            - name: metrics
              containerPort: 19400
          # No readiness probe: a node whose devices are lost is the one that most needs scraping.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            failureThreshold: 10
          # No CPU limit: a throttled sampler misses ticks, and a switch's counters can wrap meanwhile.
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            # The switch library maps its registers through /sys, which only a privileged container can write to.
            # That also grants SYS_NICE, which the threads that sample switches need for their real-time priority.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: run
              mountPath: /run/lanescope
            - name: switch-library
              mountPath: /opt/h3p
              readOnly: true
      volumes:
        # Shared with the node, so that profilers there attach to this sampler.
        - name: run
          hostPath:
            path: /run/lanescope
            type: DirectoryOrCreate
        # Put libh3ppci.so here on nodes that have switches.
        - name: switch-library
          hostPath:
            path: /opt/h3p
            type: DirectoryOrCreate
