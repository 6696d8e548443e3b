# Ships the access log of each node's ingress-nginx controller to Kafka, for "weir run --from-kafka".
# Set the image, which is the Dockerfile's target weir-agent, and the brokers.
# The Kubernetes project retired ingress-nginx in March 2026: this example is for existing installations.
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir-agent
  namespace: ingress-nginx
data:
  # Only weir reads this file. The variables in the path also match controllers that start later.
  # server_name is the site of lines without a host field, as in the controller's default format.
  logs.conf: |
    server {
        server_name ingress;
        access_log /var/log/containers/${pod}_ingress-nginx_controller-${id}.log;
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: weir-agent
  namespace: ingress-nginx
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: weir-agent }
  template:
    metadata:
      labels: { app.kubernetes.io/name: weir-agent }
    spec:
      automountServiceAccountToken: false
      # A service called weir would otherwise set variables that start with WEIR_.
      enableServiceLinks: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: registry.example.com/weir-agent:0.1.0
          command: [weir-agent, run, --nginx-conf=/etc/weir/logs.conf, "--kafka=kafka.example.com:9092", "--monitor=:7181"]
          env:
            - name: WEIR_ORIGIN
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          ports:
            - { name: metrics, containerPort: 7181 }
          # Not a liveness probe: a restart does not fix a Kafka outage.
          readinessProbe:
            httpGet: { path: /healthz, port: metrics }
          resources:
            requests: { cpu: 20m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            # Container logs are owned by root.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: config, mountPath: /etc/weir, readOnly: true }
            - { name: containers, mountPath: /var/log/containers, readOnly: true }
            - { name: pods, mountPath: /var/log/pods, readOnly: true }
            - { name: state, mountPath: /var/lib/weir }
      volumes:
        - { name: config, configMap: { name: weir-agent } }
        - { name: containers, hostPath: { path: /var/log/containers } }
        - { name: pods, hostPath: { path: /var/log/pods } }
        # The state outlives the pod, so that a resent line keeps its identity and is deduplicated.
        - { name: state, hostPath: { path: /var/lib/weir-agent, type: DirectoryOrCreate } }
