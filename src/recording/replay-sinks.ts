import { basename } from 'node:path';
import type { Sink } from '../model/sink.js';
import { eventLog } from '../sinks/event-log.js';
import { chooseSink, type SinkChoice } from '../sinks/registry.js';
import { watchSink } from '../watch/watch-sink.js';
import type { Excerpt } from './excerpt.js';

/** A timeline shows only its own clock, so its first mark tells when all this really happened. */
function withOpeningMark(sink: Sink, excerpt: Excerpt): Sink {
  let isFirst = true;
  return {
    write(batch) {
      if (!isFirst) return sink.write(batch);
      isFirst = false;
      const time = excerpt.start + excerpt.recording.wallClockOffset - batch.wallClockOffset;
      const message = `Replay of ${basename(excerpt.recording.path)}: this moment was ${excerpt.dateOf(excerpt.start)}`;
      const mark = { time, kind: 'notice', source: 'lanescope', device: '', message } as const;
      return sink.write({ ...batch, events: [mark, ...batch.events] });
    },
    close: () => sink.close?.(),
  };
}

async function adapt(choice: SinkChoice, excerpt: Excerpt): Promise<SinkChoice> {
  if (choice.name === 'nvtx') {
    return { ...choice, create: async (context) => withOpeningMark(await choice.create(context), excerpt) };
  }
  if (choice.name !== 'file') return choice;
  const { openFileSink } = await import('../../exporters/file/index.js');
  return { ...choice, create: (context) => openFileSink(context, excerpt.recording.machine) };
}

/** The sinks that a live session can have, and "watch". Where that does not show the events, they are logged. */
export async function chooseReplaySinks(
  names: readonly string[],
  json: boolean,
  excerpt: Excerpt,
): Promise<SinkChoice[]> {
  const others = names.filter((name) => name.toLowerCase() !== 'watch');
  const choices = await Promise.all(others.map(async (name) => adapt(await chooseSink(name), excerpt)));
  return [...choices, json || others.length < names.length ? watchSink({ json }) : eventLog];
}
