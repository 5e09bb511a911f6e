import type { Source } from '../../sampling/source.js';
import { GPU_FIELDS, INTERCONNECT_TRAFFIC, PCIE_TRAFFIC } from '../common/gpu/fields.js';
import { PROCESS_FIELDS } from '../common/gpu/process-fields.js';
import { listTrafficFields } from '../common/traffic.js';
import { closeLibrary, openLibrary } from './library.js';

/** A command that only checks its sources must not hold the driver for as long as it runs. */
const KEPT_UNUSED_MS = 2000;

const nvidia: Source = {
  fields: [
    ...Object.values(GPU_FIELDS).filter((field) => field !== GPU_FIELDS.blockEcc),
    ...listTrafficFields(PCIE_TRAFFIC),
    ...listTrafficFields(INTERCONNECT_TRAFFIC),
    ...Object.values(PROCESS_FIELDS).flatMap((fields) => [...fields.values()]),
  ],
  isImpliedBy: ({ nvmlLibrary }) => nvmlLibrary !== undefined,
  async discover(options) {
    const library = await openLibrary(options);
    const [{ scan }, { NvidiaFeed }] = await Promise.all([import('./scan.js'), import('./nvidia-feed.js')]);
    const found = await scan(library, options);
    const unused = setTimeout(() => void closeLibrary(library), KEPT_UNUSED_MS).unref();
    return {
      missing: found.missing,
      start(output) {
        clearTimeout(unused);
        return [new NvidiaFeed(found, options, output)];
      },
    };
  },
};
export default nvidia;
