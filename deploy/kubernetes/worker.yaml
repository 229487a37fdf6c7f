# The worker, inside the cluster that it serves. kustomization.yaml has the image and the settings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fleetwright
  namespace: fleetwright
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: fleetwright }
  template:
    metadata:
      labels: { app.kubernetes.io/name: fleetwright }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '9464' }
    spec:
      serviceAccountName: fleetwright
      # No pool's rollout drains it there. A control-plane host is drained only while a worker runs on another.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{ key: node-role.kubernetes.io/control-plane, operator: Exists }]
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        - { key: node-role.kubernetes.io/master, operator: Exists }
        - { key: CriticalAddonsOnly, operator: Exists }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: fleetwright }
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: fleetwright
          args: [worker, --listen, '0.0.0.0:9464']
          envFrom:
            - configMapRef: { name: fleetwright-settings }
          ports:
            - { name: http, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 384Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /etc/fleetwright, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: fleetwright, defaultMode: 288 } # 0440
