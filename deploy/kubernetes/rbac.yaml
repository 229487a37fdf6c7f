# Every right that the worker uses, and no other. The integration tests run under this very file.
apiVersion: v1
kind: Namespace
metadata:
  name: fleetwright
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleetwright
  namespace: fleetwright
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetwright
rules:
  # The UID of kube-system identifies the cluster.
  - { apiGroups: [''], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch, patch, delete] }
  # `delete` is only for the pods of a host that is fenced, gone or being rebuilt.
  - { apiGroups: [''], resources: [pods], verbs: [list, watch, delete] }
  - { apiGroups: [''], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [''], resources: [persistentvolumes], verbs: [get, list] }
  - { apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get, list, patch, delete] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
  - { apiGroups: [apps], resources: [daemonsets], verbs: [get, list] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [get] }
  # `patch` is only for `drain.singleReplica: surge`.
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, patch] }
  # `delete` is only for `delete-host` with `statefulSet`.
  # `list` finds those that share a disruption budget. Without it, a run warns and goes on.
  - { apiGroups: [apps], resources: [statefulsets], verbs: [get, list, delete] }
  # To see what would undo a surge, and which upgrades a host is due for. Without these two, a run warns and goes on.
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  - { apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [list] }
  - { apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list] }
  - { apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch] }
  # Only for a pool with autoscale: where a new claim can get its volume, and the reasons that pending pods are told.
  - { apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list] }
  - { apiGroups: [''], resources: [events], verbs: [create] }
  # Only for a spec with controlPlane. k3s removes an etcd member only for a Node, so one that has none is given one.
  - { apiGroups: [''], resources: [nodes], verbs: [create] }
  - { apiGroups: [k3s.cattle.io], resources: [etcdsnapshotfiles], verbs: [list] }
  # The API server's metrics name the deprecated APIs in use. Without this, an upgrade warns and goes on.
  - { nonResourceURLs: [/metrics], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetwright
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleetwright }
subjects: [{ kind: ServiceAccount, name: fleetwright, namespace: fleetwright }]
---
# The record, the cluster's CA, join tokens, the node password of a host that is rebuilt, and the locks.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright
  namespace: kube-system
rules:
  - { apiGroups: [''], resources: [configmaps], verbs: [create] }
  - { apiGroups: [''], resources: [configmaps], resourceNames: [fleetwright], verbs: [get, patch] }
  - { apiGroups: [''], resources: [configmaps], resourceNames: [kube-root-ca.crt], verbs: [get] }
  - { apiGroups: [''], resources: [secrets], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetwright
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetwright }
subjects: [{ kind: ServiceAccount, name: fleetwright, namespace: fleetwright }]
---
# Not the worker's. A new control-plane host fetches the server token with a bootstrap token of this group.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright-joining-servers
  namespace: kube-system
rules:
  - { apiGroups: [''], resources: [secrets], resourceNames: [fleetwright-server-token], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetwright-joining-servers
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetwright-joining-servers }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:bootstrappers:fleetwright:control-plane' }]
---
# Kubelet heartbeats.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright
  namespace: kube-node-lease
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetwright
  namespace: kube-node-lease
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetwright }
subjects: [{ kind: ServiceAccount, name: fleetwright, namespace: fleetwright }]
---
# Events about Nodes live in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright
  namespace: default
rules:
  - { apiGroups: [''], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetwright
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetwright }
subjects: [{ kind: ServiceAccount, name: fleetwright, namespace: fleetwright }]
---
# Hooks and upgrades. Repeat the first two rules, with a binding, in any other namespace that a hook names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleetwright
  namespace: fleetwright
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [get, watch, create] }
  - { apiGroups: [''], resources: [pods/log], verbs: [get] }
  # Only for the webhook, which remembers here what it has said.
  - { apiGroups: [''], resources: [configmaps], verbs: [create] }
  - { apiGroups: [''], resources: [configmaps], resourceNames: [fleetwright-notifications], verbs: [get, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleetwright
  namespace: fleetwright
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleetwright }
subjects: [{ kind: ServiceAccount, name: fleetwright, namespace: fleetwright }]
