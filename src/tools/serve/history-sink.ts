import type { SinkChoice } from '../../session/sinks/registry.js';
import type { Options } from '../../settings/options.js';
import { warn } from '../../support/text.js';

/** The sink that `--history` stands for, if any. Open it first, so that a second server hears of the folder, not the port. */
export async function chooseHistorySink({ history, historySize }: Options): Promise<SinkChoice[]> {
  if (history === undefined && historySize !== undefined) warn('No history is kept: that needs --history DIR.');
  if (history === undefined || history.trim().toLowerCase() === 'off') return [];
  const { default: create } = await import('../../../exporters/history/index.js');
  return [{ name: 'history', target: history, create, keepsNoSamples: true }];
}
