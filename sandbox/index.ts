export { prepareCluster, startSimulation } from './cluster.ts';
export type { Simulation, SimulationOptions } from './cluster.ts';
export type { ClusterInit, CreatedCluster, EmptyProject } from './empty/index.ts';
export { sandboxEnvironment, withoutRealSettings } from './environment.ts';
export { writeEnvFile, writeSpecFile } from './files.ts';
export { type ReplicatedControlPlane, startReplicatedControlPlane } from './k3s-server/cluster.ts';
export { type ControlPlaneSpec, LOAD_BALANCER } from './k3s-server/hosts.ts';
export type { EmbeddedEtcd } from './k3s-server/index.ts';
export type { MemberReport } from './k3s-server/servers.ts';
export type { SnapshotCopy } from './k3s-server/snapshots.ts';
export { type KubeAccess, KubeApi, KubeError } from './kube/api.ts';
export { writeKubeconfig } from './kube/kubeconfig.ts';
export { isReady } from './kube/objects.ts';
export { type Manifest, Resources } from './kube/resources.ts';
export type { Adoption } from './machines/adoption.ts';
export { type Behaviour, K3S_TIMING, type Timing } from './machines/machine.ts';
export type { Machines } from './machines/machines.ts';
export { CLUSTER, CONTROL_PLANE_HOST, JOIN_ADDRESS } from './names.ts';
export { type ControlPlane, type ControlPlaneAccess, startControlPlane } from './programs/control-plane.ts';
export { startTemporal, type TemporalOptions, type TemporalServer } from './programs/temporal.ts';
export {
  type EmptySandbox,
  type EmptySandboxOptions,
  type Sandbox,
  type SandboxOptions,
  startSandbox,
} from './sandbox.ts';
export { ensureTools } from './tools.ts';
