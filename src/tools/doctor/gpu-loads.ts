import { sampleBriefly } from '../../session/session.js';
import type { Options } from '../../settings/options.js';
import { GPU_FIELDS } from '../../sources/common/gpu/fields.js';
import { Failure } from '../../support/errors.js';
import { MILLISECOND } from '../../support/time.js';
import type { GpuLoads } from './link-checks.js';

/** The lowest utilization of each GPU over a moment: a GPU counts as busy only if it is so throughout. */
export async function measureGpuLoads(options: Options): Promise<GpuLoads> {
  const batches = await sampleBriefly(
    { ...options, modules: ['utilization'], interval: 50 * MILLISECOND },
    150 * MILLISECOND,
  );
  const loads = new Map<string, number>();
  for (const samples of batches instanceof Failure ? [] : batches.flatMap((batch) => batch.samples)) {
    const { device, series } = samples.table;
    const index = series.findIndex(({ field }) => field.name === GPU_FIELDS.utilization.name);
    for (let window = 0; index >= 0 && window < samples.count; window++) {
      const load = samples.value(window, index);
      if (load !== undefined) loads.set(device, Math.min(loads.get(device) ?? 1, load));
    }
  }
  return loads;
}
