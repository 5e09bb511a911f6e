import type { Sink, SinkContext, SinkFactory } from '../../src/model/sink.js';
import type { Machine } from '../../src/recording/machine.js';
import { describeMachine } from '../../src/recording/this-machine.js';
import { UsageError } from '../../src/support/errors.js';
import { FileSink } from './sink.js';

/** The target is the path of a new recording. */
export function openFileSink(context: SinkContext, machine: Promise<Machine | undefined> | undefined): Promise<Sink> {
  if (!context.target) throw new UsageError('The file sink needs a path, as in: --sink file=run.arrows');
  return FileSink.open(context.target, { ...context, machine });
}

const createFileSink: SinkFactory = (context) =>
  openFileSink(context, context.options && describeMachine(context.options, context.log));
export default createFileSink;
