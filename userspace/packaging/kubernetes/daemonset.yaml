# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# The exporter on every node. kubernetes.rst explains the host's network.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ibpma
  labels:
    app.kubernetes.io/name: ibpma
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ibpma
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ibpma
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # A node that is drained or tainted for its links is the one to watch.
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ibpma
          image: localhost/ibpma
          args: ["serve", "--listen", "[$(POD_IP)]:9415"]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: metrics
              containerPort: 9415
          # This page asks no adapter, so one that hangs does not restart the exporter that reports it.
          livenessProbe:
            httpGet: {path: /, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 5m, memory: 24Mi}
            limits: {cpu: 250m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
