import type { Sink } from '../../src/model/sink.js';
import { UsageError } from '../../src/support/errors.js';
import type { BuiltInContext } from '../common/context.js';
import { FileSink } from './sink.js';

/** The target is the path of a new recording. */
export default function createFileSink(context: BuiltInContext): Promise<Sink> {
  if (!context.target) throw new UsageError('The file sink needs a path, as in: --sink file=run.arrows');
  return FileSink.open(context.target, { ...context, machine: context.describeMachine?.() });
}
