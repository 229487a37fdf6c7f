import { controlPlaneLane } from './control-plane.ts';
import { sweepOf } from './full.ts';

sweepOf('roll-control-plane', controlPlaneLane('roll-control-plane'));
