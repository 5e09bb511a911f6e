import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from './cli.js';

/** `eventually`, for a probe that is too costly to repeat more than once a second. */
export const patiently = (probe, seconds) => eventually(() => sleep(1000).then(probe), seconds);
