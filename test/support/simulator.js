import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** How many windows of the simulated chips were spoilt by a second sampler (native/simulator/registers.h). */
export function collisionsIn(runDir, scenario = 'steady') {
  return Number(readFileSync(join(runDir, `simulator-${scenario}.resource0`)).readBigInt64LE(0));
}
