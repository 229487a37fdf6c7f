import { controlPlaneLane } from './control-plane.ts';
import { sweepOf } from './full.ts';

sweepOf('upgrade-cluster', controlPlaneLane('upgrade-cluster'));
