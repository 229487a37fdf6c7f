import semver from 'semver';
import { Failure } from '../../contract/failures.ts';

/** Kubernetes' skew policy: how many minor versions a kubelet may lag behind the API server. */
export const MAX_MINORS_BEHIND = 3;

// Only `-rcN` is part of a k3s release's name. Any other suffix is a packager's.
const VERSION = /^v?(?<core>\d+\.\d+\.\d+)(?<candidate>-rc\d+(?=\+|$))?(\+k3s(?<revision>\d+))?([-+.].*)?$/;

interface Release {
  kubernetes: semver.SemVer;
  /** Infinity for the final release, which follows all of its candidates. */
  candidate: number;
  revision: number;
  name: string;
}

function parseRelease(version: string): Release | undefined {
  const { core, candidate = '', revision = '1' } = VERSION.exec(version)?.groups ?? {};
  const kubernetes = semver.parse(core);
  if (!kubernetes) return undefined;
  return {
    kubernetes,
    candidate: candidate ? Number(candidate.slice('-rc'.length)) : Infinity,
    revision: Number(revision),
    name: `v${kubernetes.version}${candidate}+k3s${revision}`,
  };
}

/** Negative when `a` is older, positive when it is newer, and undefined when either is unreadable. */
export function compareVersions(a: string, b: string): number | undefined {
  const [left, right] = [parseRelease(a), parseRelease(b)];
  if (!left || !right) return undefined;
  // v1.34.3-rc1+k3s2 comes between v1.34.3+k3s1 and v1.34.3+k3s2.
  const byCandidate = left.candidate === right.candidate ? 0 : left.candidate - right.candidate;
  return Math.sign(left.kubernetes.compare(right.kubernetes) || left.revision - right.revision || byCandidate);
}

/** The k3s release that a new host installs, given `spec.k3s.version` and the API server's `gitVersion`. */
export function joinVersion(wanted: string, apiServerVersion: string): string {
  const server = parseRelease(apiServerVersion);
  if (!server) {
    throw new Failure(
      'ObservationFailed',
      `The API server reports the version ${JSON.stringify(apiServerVersion)}, which k3s.version cannot be checked against.`,
    );
  }
  if (wanted === 'cluster') return server.name;

  const agent = parseRelease(wanted);
  if (!agent) throw new Failure('InvalidSpec', `k3s.version ${wanted} is not a k3s release, such as ${server.name}.`);
  // The skew policy is about Kubernetes, so a later k3s revision of the same version is allowed.
  if (agent.kubernetes.compare(server.kubernetes) > 0) {
    throw new Failure(
      'InvalidSpec',
      `k3s.version ${wanted} is newer than the API server (${apiServerVersion}). Upgrade the control plane first, or set it to \`cluster\`.`,
    );
  }
  if (
    agent.kubernetes.major < server.kubernetes.major ||
    server.kubernetes.minor - agent.kubernetes.minor > MAX_MINORS_BEHIND
  ) {
    throw new Failure(
      'InvalidSpec',
      `k3s.version ${wanted} is more than ${MAX_MINORS_BEHIND} minor versions older than the API server (${apiServerVersion}). Raise it, or set it to \`cluster\`.`,
    );
  }
  return agent.name;
}
