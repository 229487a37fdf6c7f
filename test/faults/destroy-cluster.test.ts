import { clusterLifeLane } from './cluster-life.ts';
import { sweepOf } from './full.ts';

sweepOf('destroy-cluster', clusterLifeLane('destroy-cluster'));
