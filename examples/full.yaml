# yaml-language-server: $schema=../docs/spec.schema.json
# A tour of the settings. docs/spec.md describes each.
apiVersion: fleetwright/v1
name: prod

k3s:
  version: cluster # whatever the control plane runs; or a release, such as v1.34.3+k3s1
  server: https://10.0.0.2:6443 # with controlPlane, it may be left out
  upgrade: replace # or in-place
  cloudProvider: external
  privateInterface: true

hetzner:
  network: prod
  firewalls: [prod]
  sshKeys: [ops]

limits:
  hosts: 20 # in all pools and the control plane together
  monthlyCost: 250 # net, in the project's currency
  change: 2 # an apply that moves the counts by more needs --approve

rollout: { order: [batch, web], concurrency: 2 }

# Left out, control-plane hosts are reported and never changed.
controlPlane:
  count: 3
  serverTypes: [cx23]
  locations: [fsn1, nbg1, hel1]
  loadBalancer: prod-api
  taints: ['node-role.kubernetes.io/control-plane:NoSchedule']
  k3sConfig: # as on the running servers: `fleetwright init --control-plane` writes it
    disable-cloud-controller: true
    disable: [servicelb, traefik]

# Top-level keys that start with x- are ignored, which makes them a home for anchors.
x-pool: &pool
  locations: [fsn1, nbg1]
  serverLabels: { team: platform }
  k3sConfig:
    kubelet-arg:
      - max-pods=150
      - system-reserved=cpu=200m,memory=512Mi
  repair: { after: 15m }

pools:
  web:
    <<: *pool
    count: 6
    serverTypes: [cx33, cax21] # x86 first, ARM when that is sold out
    image: { name: ubuntu-24.04 }
    spread: true
    labels:
      node-role.kubernetes.io/web: ''
      tier: frontend
    maxAge: 30d
    reboot: { whenRequired: true } # with deploy/kubernetes/reboot-reporter.yaml
    readiness:
      ignore: [monitoring/node-exporter]
    rollout:
      concurrency: 25%
      ahead: 2
      soak: 10m
      backoff: 1h30m
      windows:
        - { days: [sat, sun], from: '22:00', to: '05:00', timeZone: Europe/Berlin }
    drain: { emptyDir: evict, ownerless: block, singleReplica: surge }
    gates:
      - available: { kind: Deployment, namespace: kube-system, name: coredns }
    hooks:
      postJoin:
        - image: busybox:1.37
          command: [nslookup, kubernetes.default.svc.cluster.local]
          runOn: host
          timeout: 90s

  batch:
    <<: *pool
    count: 2
    serverTypes: ccx23
    image:
      selector: { role: k3s-agent }
      version: '1.30' # in quotes, or it would be the number 1.3
    subnet: 10.0.2.0/24
    publicNet: { ipv4: false, ipv6: false } # needs a NAT gateway: see docs/bootstrap.md
    taints:
      - dedicated=batch:NoSchedule
      - { key: scratch, effect: PreferNoSchedule }
    volumes:
      - { name: scratch, size: 100, mount: /mnt/scratch, format: xfs, reclaimPolicy: Delete }
    cloudInit:
      packages: [nfs-common]
      files:
        - path: /etc/sysctl.d/90-batch.conf
          mode: '0644'
          content: |
            vm.max_map_count = 262144
            fs.inotify.max_user_instances = 1024
      commands:
        - sysctl --system

timeouts:
  ready: 10m
  stable: 30s
  drain: 15m
  gate: 2h
  shutdown: 1m
  resume: 1h
  keep: 24h
  api: 5m
