# Tells fleetwright when each host booted, and whether it needs a reboot: kubectl apply -f reboot-reporter.yaml
# It has no credentials. Each report is a container's termination message, which the kubelet puts into
# the pod's status. A report names the boot ID, so one from before a reboot never counts.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fleetwright-reboot-reporter
  namespace: kube-system
spec:
  selector:
    matchLabels: { fleetwright/reboot-reporter: 'true' }
  template:
    metadata:
      labels: { fleetwright/reboot-reporter: 'true' }
    spec:
      automountServiceAccountToken: false
      tolerations: [{ operator: Exists }]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{ key: fleetwright/pool, operator: Exists }]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: host-run, hostPath: { path: /run, type: Directory } }
        - { name: state, emptyDir: {} }
      # The kubelet runs this again after each boot.
      initContainers:
        - name: booted
          image: &image busybox:1.37
          command:
            - sh
            - -ec
            - |
              read -r boot </proc/sys/kernel/random/boot_id
              while read -r key seconds _; do
                [ "$key" != btime ] || echo "booted $boot $seconds" >/dev/termination-log
              done </proc/stat
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources: &small
            requests: { cpu: 1m, memory: 4Mi }
            limits: { memory: 32Mi }
      # This ends once in a boot, to make its report. Debian and Ubuntu write the first file, and MicroOS the second.
      containers:
        - name: reboot-required
          image: *image
          env: [{ name: INTERVAL, value: '60' }]
          command:
            - sh
            - -ec
            - |
              trap exit TERM
              read -r boot </proc/sys/kernel/random/boot_id
              until [ ! -e "/state/$boot" ] && { [ -e /host/run/reboot-required ] || [ -e /host/run/reboot-needed ]; }; do
                busybox sleep "$INTERVAL" &
                wait $!
              done
              echo "reboot-required $boot" >/dev/termination-log
              : >"/state/$boot"
          securityContext: *locked
          resources: *small
          volumeMounts:
            - { name: host-run, mountPath: /host/run, readOnly: true }
            - { name: state, mountPath: /state }
