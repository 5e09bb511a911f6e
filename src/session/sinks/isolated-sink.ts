import type { BuiltInContext } from '../../../exporters/common/context.js';
import type { Batch } from '../../model/batch.js';
import type { Sink } from '../../model/sink.js';
import type { Series } from '../../model/table.js';
import { messageOf } from '../../support/errors.js';
import { warn } from '../../support/text.js';
import { SECOND, within } from '../../support/time.js';
import type { SinkChoice } from './registry.js';

/** Five seconds of a live session. */
const MAX_WAITING = 25;
const CLOSE_TIME = 1.3 * SECOND;

/** Kept from dropped batches. Only a sink that has hung for good gets this far. */
const MAX_WAITING_EVENTS = 10_000;

export type Origin = Pick<BuiltInContext, 'options' | 'describeMachine' | 'wantBatchBy'>;

export interface AbandonableSink extends Sink {
  /** Frees what it holds, whether or not `write` and `close` have settled. Called last, and quick. */
  abandon?(): Promise<void>;
  /** A built-in sink's own figures as of `time`, for the table of the sinks' health. */
  health?(time: number): Iterable<readonly [Series, number]>;
}

/** Keeps one sink's failures and slowness away from everything else, and counts them. */
export class IsolatedSink {
  failures = 0;
  droppedBatches = 0;
  /** Whether its `close` threw. */
  failedToClose = false;
  /** Settles when it has taken all that was offered. */
  idle: Promise<void> = Promise.resolve();
  private sink: AbandonableSink | undefined;
  private readonly waiting: { batch: Batch; onWritten?: () => void }[] = [];
  private writing = false;
  private failing = false;

  private constructor(
    readonly name: string,
    private readonly log: (message: string) => void,
  ) {}

  static async open({ name, target, create }: SinkChoice, log = warn, origin?: Origin): Promise<IsolatedSink> {
    const isolated = new IsolatedSink(name, log);
    isolated.sink = await create({ target, log, ...origin, countFailure: () => isolated.failures++ });
    return isolated;
  }

  health(time: number): Iterable<readonly [Series, number]> {
    return this.sink?.health?.(time) ?? [];
  }

  /** `onWritten` is never called for a batch that is dropped. */
  offer(batch: Batch, onWritten?: () => void): void {
    if (this.waiting.push({ batch, onWritten }) > MAX_WAITING) {
      const [dropped, next] = this.waiting;
      next.batch = {
        ...next.batch,
        events: [...dropped.batch.events, ...next.batch.events].slice(-MAX_WAITING_EVENTS),
      };
      this.waiting.shift();
      if (this.droppedBatches++ === 0) this.log(`Sink ${this.name} is not keeping up, and is losing batches.`);
    }
    if (!this.writing) this.idle = this.writeWaiting();
  }

  async close(): Promise<void> {
    const closed = this.idle
      .then(() => this.attempt(() => this.sink?.close?.()))
      .then(() => {
        this.failedToClose = this.failing;
        return true;
      });
    if (!(await within(CLOSE_TIME, closed, false))) {
      this.failures++;
      this.log(`Sink ${this.name} did not finish in time, so its last data may be missing.`);
      // All that it can still say is that it was cut off.
      this.waiting.length = 0;
      this.failing = true;
    }
    await this.sink?.abandon?.();
  }

  private async writeWaiting(): Promise<void> {
    this.writing = true;
    for (let next; (next = this.waiting.shift());) {
      await this.attempt(this.sink?.write.bind(this.sink, next.batch));
      next.onWritten?.();
    }
    this.writing = false;
  }

  private async attempt(call: (() => void | Promise<void>) | undefined): Promise<void> {
    try {
      await call?.();
      this.failing = false;
    } catch (error) {
      if (!this.failing && this.failures < 10) this.log(`Sink ${this.name} failed: ${messageOf(error)}`);
      this.failures++;
      this.failing = true;
    }
  }
}
