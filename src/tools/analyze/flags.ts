import { Flags } from '@oclif/core';
import { nsysFlag } from '../../terminal/setting-flags.js';

/** What `analyze` and `compare` share. */
export const analysisFlags = {
  range: Flags.string({
    summary: 'Only this range, as NAME or DOMAIN:NAME. Repeat it for more',
    helpValue: 'NAME',
    multiple: true,
    multipleNonGreedy: true,
  }),
  json: Flags.boolean({ summary: 'Print every figure as JSON' }),
  nsys: nsysFlag,
};
