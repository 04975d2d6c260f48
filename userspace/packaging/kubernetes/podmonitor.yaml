# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# For the Prometheus Operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ibpma
  labels:
    app.kubernetes.io/name: ibpma
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: ibpma
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # A series belongs to the node, and must outlive the pod.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: labeldrop
          regex: pod
