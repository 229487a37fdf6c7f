import { configDefaults, defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { BaseSequencer, parseCLI, type TestSpecification } from 'vitest/node';

const exclude = [...configDefaults.exclude, ...(process.env.RECORD_FIXTURES ? [] : ['**/*.record.test.ts'])];
// Files share a process, as loading the Temporal and Kubernetes clients anew takes each of them seconds.
const common = {
  setupFiles: ['test/harness/isolate.ts'],
  isolate: false,
  // Six processes share two cores, so memory is cheaper than collecting garbage often.
  execArgv: ['--max-semi-space-size=64'],
};

/** These use the built package from outside, kill and restart processes, or run beside other software. */
const e2e = [
  'test/cli/**/*.test.ts',
  'test/reliability/{restarts,worker-processes,fault-sample}.test.ts',
  'test/reliability/upgrades/{json,newer-data,surface,upgrade.released}.test.ts',
  'test/workflows/{add-node-neighbours,roll-controllers,roll-longhorn,roll-maintenance}.test.ts',
];
const integration = [
  'test/{rules,workflows,client,reliability,harness}/**/*.test.ts',
  'test/sandbox/machines*.test.ts',
  'test/soak/short.test.ts',
];
const decisions = ['test/workflows/decisions/**/*.test.ts'];
const controlPlane = ['test/control-plane/**/*.test.ts'];
const clusterLife = ['test/cluster-life/**/*.test.ts'];
const faults = ['test/faults/**/*.test.ts'];
const soak = ['test/soak/seeds.test.ts'];
const host = ['test/host/**/*.test.ts'];

const { filter, options } = parseCLI(['vitest', ...process.argv.slice(2)]);

/** The slow projects run only when the command line names them, or one of their files. */
function isWanted(project: string): boolean {
  const hasFile = filter.some((file) => project === 'e2e' || file.includes(`test/${project}`));
  return hasFile || [options.project].flat().includes(project);
}

function onSandbox(name: string, include: string[], others: string[] = []): TestProjectInlineConfiguration {
  const globalSetup = ['test/harness/global-setup.ts'];
  const timeouts = { testTimeout: 300_000, hookTimeout: 180_000 };
  return { test: { name, include, exclude: [...exclude, ...others], globalSetup, ...common, ...timeouts } };
}

const unit: TestProjectInlineConfiguration = {
  test: {
    name: 'unit',
    include: [
      'test/*.test.ts',
      'test/soak/{script,shrink}.test.ts',
      'test/{contract,docs,domain,http,kubernetes,providers,sandbox,state,worker}/**/*.test.ts',
      ...decisions,
    ],
    exclude: [...exclude, 'test/sandbox/machines*.test.ts'],
    testTimeout: 30_000,
    ...common,
  },
};

const onGuests: TestProjectInlineConfiguration = {
  test: {
    name: 'host',
    include: host,
    globalSetup: ['test/host/global-setup.ts'],
    setupFiles: common.setupFiles,
    testTimeout: 1_500_000,
    hookTimeout: 300_000,
  },
};

/** Without earlier results, vitest takes a project's files by size. One of these, begun late, would run on alone. */
const LONG = /\/(advice|upgrade\.released|fault-sample|restarts|guide|short)\.test\.ts$/;

class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => Number(!LONG.test(moduleId));
    return (await super.sort(files)).sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: LongFilesFirst },
    // Integration tests often wait on timers, so even two cores carry six files, each on its own control plane.
    maxWorkers: 6,
    projects: [
      unit,
      onSandbox('integration', integration, [...e2e, ...decisions]),
      ...(isWanted('e2e') ? [onSandbox('e2e', e2e)] : []),
      ...(isWanted('control-plane') ? [onSandbox('control-plane', controlPlane)] : []),
      ...(isWanted('cluster-life') ? [onSandbox('cluster-life', clusterLife)] : []),
      ...(isWanted('faults') ? [onSandbox('faults', faults)] : []),
      ...(isWanted('soak') ? [onSandbox('soak', soak)] : []),
      ...(isWanted('host') ? [onGuests] : []),
    ],
  },
});
