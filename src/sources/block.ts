import type { Source } from '../session/source.js';
import { Absent } from '../support/errors.js';

const placeholder: Source = {
  fields: [],
  discover() {
    throw new Absent('This source is not built yet.');
  },
};
export default placeholder;
