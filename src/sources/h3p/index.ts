import type { Source } from '../../sampling/source.js';
import { ALL_FIELDS } from './fields.js';
import { findChips } from './find-chips.js';
import { selectChips } from './select.js';

const h3p: Source = {
  fields: ALL_FIELDS,
  isImpliedBy: ({ simulate, devices, ports, h3pLibrary }) => simulate || (devices ?? ports ?? h3pLibrary) !== undefined,
  async discover(options) {
    const chips = selectChips(await findChips(options), options);
    const { checkOwners, startChips } = await import('./chip-feed.js');
    checkOwners(chips, options);
    return { start: (output) => startChips(chips, options, output) };
  },
};
export default h3p;
