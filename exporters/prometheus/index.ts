import type { SinkFactory } from '../../src/model/sink.js';

const placeholder: SinkFactory = () => {
  throw new Error('This sink is not built yet.');
};
export default placeholder;
