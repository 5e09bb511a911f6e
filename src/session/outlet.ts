import type { FabricEvent } from '../model/batch.js';
import type { Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { now } from '../support/time.js';
import { ErrorBursts } from './error-bursts.js';
import { Track } from './track.js';

/** Running totals of what reading a source took and lost. */
export interface Costs {
  reads: number;
  readTime: number;
  missedTicks: number;
  droppedFrames: number;
  droppedValues: number;
}

/** What a feed says about a table. */
export type TableSpec = Pick<Table, 'device' | 'title' | 'interval' | 'series'> &
  Partial<Pick<Table, 'info' | 'simulated'>>;

/** Bounds what piles up if a source reports events faster than batches are taken. */
const MOST_EVENTS = 1000;

/** Everything that one source's feeds produce, on its way into batches. */
export class Outlet {
  readonly costs: Costs = { reads: 0, readTime: 0, missedTicks: 0, droppedFrames: 0, droppedValues: 0 };
  tracks: Track[] = [];
  private events: FabricEvent[] = [];
  private readonly lostDevices = new Set<string>();
  private readonly errorBursts = new ErrorBursts();

  constructor(readonly source: string) {}

  /** Starts a table. Set the track's `ended` when it is over. */
  track(spec: TableSpec): Track {
    const track = new Track({ source: this.source, simulated: false, info: [], ...spec }, this);
    this.tracks.push(track);
    return track;
  }

  report(kind: FabricEvent['kind'], message: string, time = now(), table?: Table): void {
    const text = table?.simulated && !message.startsWith('Simulated') ? `${message} (simulated)` : message;
    const event = { time, kind, source: this.source, device: table?.device ?? '', message: text };
    if (this.events.length < MOST_EVENTS) this.events.push(event);
    else this.costs.droppedValues++;
  }

  /** A device is reported lost once, however many tables it has. */
  deviceFailed(track: Track, time: number, reason: string): void {
    const { device } = track.table;
    if (this.lostDevices.has(device)) return;
    this.lostDevices.add(device);
    track.report('lost', time, `${this.source} ${device} is lost: ${reason}`);
  }

  deviceAnswered(track: Track, time: number): void {
    const { device } = track.table;
    if (this.lostDevices.size === 0 || !this.lostDevices.has(device)) return;
    if (this.tracks.some((other) => other.table.device === device && other.up === false && !other.ended)) return;
    this.lostDevices.delete(device);
    track.report('restored', time, `${this.source} ${device} is back`);
  }

  forgetDevice(device: string): void {
    this.lostDevices.delete(device);
  }

  take(): { samples: Samples[]; events: FabricEvent[] } {
    const samples = this.tracks.flatMap((track) => track.take() ?? []);
    for (const each of samples) {
      for (const { time, message } of this.errorBursts.find(each))
        this.report('error-burst', message, time, each.table);
    }
    const { events } = this;
    this.events = [];
    this.tracks = this.tracks.filter((track) => !track.ended);
    return { samples, events };
  }
}
