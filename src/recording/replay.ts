import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../model/batch.js';
import { PackedSamples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { HEALTH_FIELDS } from '../session/health-fields.js';
import type { SinkSet } from '../sinks/sink-set.js';
import { UsageError } from '../support/errors.js';
import { MILLISECOND, now, SECOND } from '../support/time.js';
import type { Excerpt } from './excerpt.js';

const LONGEST_SLEEP = 3600 * SECOND;

/** Infinity for "max". */
export function parseSpeed(text: string): number {
  const typed = text.trim().toLowerCase();
  const speed = typed === 'max' ? Infinity : Number(/^(\d+\.?\d*|\.\d+)\s*[x×]?$/.exec(typed)?.[1]);
  if (speed > 0) return speed;
  throw new UsageError(`--speed "${text}" is not a speed. Give a factor above 0, such as 0.5 or 10, or max.`);
}

/** The sinks of a replay get a table of their own health, with the same series. */
const isSinkHealth = ({ series }: Table): boolean => series.at(0)?.field.name === HEALTH_FIELDS.sinkFailures.name;

/** The same batch on a monotonic clock that is `shift` ahead. Its wall-clock times stay. */
function shifted({ time, wallClockOffset, tables, samples, events }: Batch, shift: number): Batch {
  const later = (times: Float64Array): Float64Array => times.map((each) => each + shift);
  return {
    time: time + shift,
    wallClockOffset: wallClockOffset - shift,
    tables: tables.filter((table) => !isSinkHealth(table)),
    samples: samples
      .filter(({ table }) => !isSinkHealth(table))
      .map(
        ({ table, start, end, offsets, origins }) =>
          new PackedSamples(table, later(start), later(end), offsets, origins),
      ),
    events: events.map((event) => ({ ...event, time: event.time + shift })),
  };
}

/** Feeds every batch to the sinks, as if the excerpt began now. It waits for slow sinks, so that they lose nothing. */
export async function replay(excerpt: Excerpt, sinks: SinkSet, speed: number, signal: AbortSignal): Promise<void> {
  let wake = (): void => undefined;
  signal.addEventListener('abort', () => wake());
  let began: number | undefined;
  for await (const batch of excerpt) {
    began ??= now();
    const due = began + (batch.time - excerpt.start) / speed;
    while (now() < due && !signal.aborted) {
      await sleep(Math.min(due - now(), LONGEST_SLEEP) / MILLISECOND, undefined, { signal }).catch(() => undefined);
    }
    if (signal.aborted) return;
    sinks.write(shifted(batch, began - excerpt.start));
    await new Promise<void>((resolve) => void sinks.idle().then((wake = resolve)));
  }
}
