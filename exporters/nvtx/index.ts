import type { Sink } from '../../src/model/sink.js';
import { attachTimeline } from '../../src/native/timeline.js';
import { parseChoice } from '../../src/settings/values.js';
import type { BuiltInContext } from '../common/context.js';
import { h3Layout } from './h3-layout.js';
import { lanescopeLayout } from './layout.js';
import { NvtxSink } from './sink.js';

/** The target is the plugin whose rows to draw. */
export default async function createNvtxSink({ target = 'lanescope', options }: BuiltInContext): Promise<Sink> {
  const plugin = parseChoice('row layout', target, ['lanescope', 'h3_sw_counters']);
  return new NvtxSink(
    await attachTimeline(),
    plugin === 'lanescope' ? lanescopeLayout : h3Layout,
    options !== undefined,
  );
}
