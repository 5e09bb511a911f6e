import type { SinkFactory } from '../../src/model/sink.js';
import { loadTimeline } from '../../src/native/timeline.js';
import { parseChoice } from '../../src/settings/values.js';
import { h3Layout } from './h3-layout.js';
import { lanescopeLayout } from './layout.js';
import { NvtxSink } from './sink.js';

/** The target is the plugin whose rows to draw. */
const createNvtxSink: SinkFactory = ({ target = 'lanescope' }) => {
  const plugin = parseChoice('row layout', target, ['lanescope', 'h3_sw_counters']);
  return new NvtxSink(loadTimeline(), plugin === 'lanescope' ? lanescopeLayout : h3Layout);
};
export default createNvtxSink;
