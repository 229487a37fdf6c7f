import { clusterLifeLane } from './cluster-life.ts';
import { sweepOf } from './full.ts';

sweepOf('create-cluster', clusterLifeLane('create-cluster'));
