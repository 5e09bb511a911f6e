import type { Source } from '../../session/source.js';
import { PciNames } from '../../topology/pci-names.js';
import { ChipFeed, lockChip } from './chip-feed.js';
import { ALL_FIELDS } from './fields.js';
import { openChips } from './library.js';
import { selectChips } from './select.js';

const h3p: Source = {
  fields: ALL_FIELDS,
  isImpliedBy: ({ simulate, devices, ports, h3pLibrary }) => simulate || (devices ?? ports ?? h3pLibrary) !== undefined,
  async discover(options) {
    const chips = selectChips(await openChips(options), options);
    return {
      start(outlet) {
        const locks = chips.map((chip) => lockChip(chip, options));
        const names = new PciNames();
        return chips.map((chip, index) => new ChipFeed(chip, locks[index], names, options, outlet));
      },
    };
  },
};
export default h3p;
