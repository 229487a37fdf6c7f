import { sweepOf } from './full.ts';

sweepOf('reboot-host');
