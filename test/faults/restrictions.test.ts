import { sweepOf } from './full.ts';

for (const workflow of ['pause-rollout', 'resume-rollout', 'hold-host', 'release-host'] as const) sweepOf(workflow);
