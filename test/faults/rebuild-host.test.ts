import { sweepOf } from './full.ts';

sweepOf('rebuild-host');
