// Which series are in the page, and whose they are.

import type { Figures } from '../../analysis/tally.js';
import type { FabricEvent } from '../../model/batch.js';
import { type Link, titleOf } from '../../model/table.js';
import type { Machine } from '../../recording/machine.js';
import { entryOf } from '../../support/collections.js';
import type { Module } from '../../support/modules.js';
import type { Extremes } from './extremes.js';
import type { Port } from './page/data.js';

/** A long recording can have any number of processes. Links come first. */
const MAX_LINES = 30_000;

const MODULES_OF_EVENTS: Partial<Record<FabricEvent['kind'], Module>> = {
  'link-change': 'link',
  'error-burst': 'error',
};

export type Place = Pick<Figures, 'source' | 'device' | 'subject'>;

/** A port of the page, with what only the making of the page needs. */
export interface KnownPort extends Place {
  readonly index: number;
  readonly page: Port;
  readonly link?: Link;
  readonly lines: Extremes[];
}

const keyOf = ({ source, device, subject }: Place): string => `${source}\n${device}\n${subject}`;
const placeOf = ({ sampling: { table }, series }: Extremes): Place => ({ ...table, subject: series.subject });

/** A server has thousands of error counters, link states and flags. One that never moved or was never set needs no line. */
function isWorthALine({ series: { field }, low, high, hasValues, wasDown }: Extremes): boolean {
  if (field.kind === 'counter') return high > low;
  if (field.role === 'speed' || field.role === 'width' || field.role === 'rate' || field.role === 'utilization') {
    return hasValues || wasDown;
  }
  return high > low || (hasValues && field.module !== 'link' && !(field.unit === 'count' && high === 0));
}

export class Ports {
  readonly all: KnownPort[] = [];
  readonly omittedLines: number;
  private readonly byPlace = new Map<string, KnownPort>();
  private readonly keys = new Set<string>();
  private readonly kernelNames: ReadonlyMap<string | undefined, readonly string[] | undefined>;

  constructor(extremes: Iterable<Extremes>, machine?: Machine) {
    this.kernelNames = new Map(machine?.functions.map(({ address, kernel_names }) => [address, kernel_names]));
    const rank = ({ sampling, series }: Extremes): number => (sampling.table.chip ? 0 : series.link ? 1 : 2);
    const lines = [...extremes].filter(isWorthALine).sort((a, b) => rank(a) - rank(b));
    this.omittedLines = Math.max(lines.length - MAX_LINES, 0);
    const kept = lines.slice(0, MAX_LINES);
    // Switches answer in any order, and are listed in their own.
    const switchIndex = ({ sampling }: Extremes): number => sampling.table.chip?.index ?? Number.MAX_SAFE_INTEGER;
    for (const line of kept.sort((a, b) => switchIndex(a) - switchIndex(b))) {
      entryOf(this.byPlace, keyOf(placeOf(line)), () => this.create(line)).lines.push(line);
    }
  }

  find(place: Place): KnownPort | undefined {
    return this.byPlace.get(keyOf(place));
  }

  /** The one that an event concerns. For an event of a whole device, that device's first. */
  ofEvent({ source, device, kind, labels }: FabricEvent): KnownPort | undefined {
    const own = this.all.filter((each) => each.source === source && each.device === device);
    if (labels?.port !== undefined) return own.find(({ link }) => link?.port === labels.port);
    const module = MODULES_OF_EVENTS[kind];
    if (!module) return own.at(0);
    // The first release's events name no port, so it is known only if just one has changed in that way.
    const changed = own.filter(({ lines }) =>
      lines.some(({ series, low, high }) => series.field.module === module && high > low),
    );
    return changed.length === 1 ? changed[0] : undefined;
  }

  private create({ sampling: { table }, series: { subject, link } }: Extremes): KnownPort {
    const { source, device, chip } = table;
    let key = [source, device, link ? (link.port ?? link.kind) : subject].join('/');
    while (this.keys.has(key)) key += '+';
    this.keys.add(key);
    const { peer, role, kind, port } = link ?? {};
    const names = this.kernelNames.get(kind === 'pcie' ? device : peer?.address) ?? [];
    const page = {
      key,
      group: titleOf(table),
      label: subject,
      number: port,
      switchIndex: chip?.index,
      aliases: [device, kind, role, peer?.address, peer?.name, peer?.kind, ...names].filter(Boolean).join(' '),
    };
    const known = { source, device, subject, link, index: this.all.length, page, lines: [] };
    this.all.push(known);
    return known;
  }
}
