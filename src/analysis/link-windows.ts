import { type Field, MIX_ROLES } from '../model/field.js';
import type { Samples } from '../model/samples.js';
import type { Direction, Link, Series, Table } from '../model/table.js';
import { capacityOf } from '../pci/link.js';
import { entryOf, mayHaveNaN } from '../support/collections.js';

/** A port or device that has traffic or error counters. It outlasts its tables. */
export interface Subject extends Pick<Table, 'source' | 'device' | 'title' | 'simulated'> {
  readonly id: number;
  readonly subject: string;
  link?: Link;
  /** Whether an error counter of it has had a value. */
  hasErrors?: boolean;
  readonly flows: Partial<Record<Direction, Flow>>;
}

/** One direction of a subject. */
export interface Flow {
  readonly id: number;
  readonly subject: Subject;
  /** The speed and width of its link, as another source last gave them. */
  readonly mode: { speed?: number; width?: number };
  /** Nanoseconds that its windows are meant to last. */
  interval: number;
  lastEnd: number;
}

/** Where a table has a flow's values; -1 for what it lacks. */
export interface Columns {
  readonly flow: Flow;
  bytes: number;
  rate: number;
  utilization: number;
  /** In the order of MIX_ROLES. Empty without them. */
  readonly mix: number[];
  /** The total at the end of the latest window. */
  total: number;
}

interface Layout {
  readonly columns: readonly Columns[];
  /** Where the table has the series that are about all of its links; -1 for what it lacks. */
  readonly roles: Readonly<Record<'observed' | 'sweep' | 'otherSamplers', number>>;
  readonly errors: readonly { index: number; subject: Subject; last: { total: number } }[];
  readonly modes: readonly { index: number; part: 'speed' | 'width'; mode: Flow['mode'] }[];
}

interface NewErrors {
  readonly subject: Subject;
  /** By window. */
  readonly counts: Float64Array;
}

/** Samples, with what they say about links. */
export interface LinkWindows extends Pick<Layout, 'columns' | 'roles'> {
  readonly samples: Samples;
  /** For each error counter that rose. They are held for seconds, so an object for each window would be costly. */
  readonly newErrors: readonly NewErrors[];
  /** By window: bytes that were counted, although the window has no rate. */
  readonly unratedBytes: ReadonlyMap<number, readonly (readonly [Flow, number])[]>;
}

const keyOf = ({ kind, device, port }: Link): string => `${kind} ${device} ${String(port)}`;

/** Bytes per second. NaN if it is not known. */
export const capacityOfFlow = ({ subject, mode }: Flow): number => subject.link?.capacity ?? capacityOf(mode);

/** Finds the links in a stream of samples by the roles of their fields, and turns totals into increases. */
export class LinkFinder {
  readonly subjects = new Map<string, Subject>();
  private flowCount = 0;
  private readonly layouts = new WeakMap<Table, Layout>();
  private readonly errorTotals = new Map<string, { total: number }>();
  private readonly modes = new Map<string, Flow['mode']>();

  /** The subjects of a table, in its order. */
  subjectsOf(table: Table): Subject[] {
    const { columns, errors } = this.layoutOf(table);
    return [...columns.map(({ flow }) => flow.subject), ...errors.map(({ subject }) => subject)];
  }

  /** Call once for each of a stream's samples, in order. */
  read(samples: Samples): LinkWindows {
    const { columns, roles, errors, modes } = this.layoutOf(samples.table);
    const { count, start, end, offsets, origins } = samples;
    const width = origins.length;
    const newErrors: NewErrors[] = [];
    const unratedBytes = new Map<number, [Flow, number][]>();
    for (const { index, part, mode } of modes) mode[part] = samples.value(count - 1, index);
    for (const { index, subject, last } of errors) {
      if (offsets[(count - 1) * width + index] + origins[index] === last.total) continue;
      let counts: Float64Array | undefined;
      for (let window = 0; window < count; window++) {
        const total = offsets[window * width + index] + origins[index];
        if (Number.isNaN(total) || total === last.total) continue;
        if (total > last.total) (counts ??= new Float64Array(count))[window] = total - last.total;
        subject.hasErrors = true;
        last.total = total;
      }
      if (counts) newErrors.push({ subject, counts });
    }
    const hasGaps = mayHaveNaN(offsets);
    for (const each of columns) {
      const { flow, bytes, rate } = each;
      if (bytes >= 0) {
        for (let window = 0, row = 0; hasGaps && window < count; window++, row += width) {
          if (offsets[row + rate] >= 0 || start[window] !== (window > 0 ? end[window - 1] : flow.lastEnd)) continue;
          const before = window > 0 ? offsets[row - width + bytes] + origins[bytes] : each.total;
          const total = offsets[row + bytes] + origins[bytes];
          if (total > before) entryOf(unratedBytes, window, () => []).push([flow, total - before]);
        }
        each.total = offsets[(count - 1) * width + bytes] + origins[bytes];
      }
      flow.lastEnd = end[count - 1];
    }
    return { samples, columns, roles, newErrors, unratedBytes };
  }

  private layoutOf(table: Table): Layout {
    return entryOf(this.layouts, table, () => {
      const columns = new Map<Flow, Columns>();
      const errors: Layout['errors'][number][] = [];
      const modes: Layout['modes'][number][] = [];
      // A port's series follow each other, so this is looked up once for all of them.
      let latest: { series: Series; subject: Subject } | undefined;
      const subjectOf = (series: Series): Subject => {
        if (!latest || latest.series.subject !== series.subject || latest.series.link !== series.link)
          latest = { series, subject: this.subjectOf(table, series) };
        return latest.subject;
      };
      table.series.forEach((series, index) => {
        const {
          field: { role },
          direction,
          link,
          key,
        } = series;
        if (role === 'errors') {
          const last = entryOf(this.errorTotals, key, () => ({ total: NaN }));
          errors.push({ index, subject: subjectOf(series), last });
        } else if ((role === 'speed' || role === 'width') && link) {
          modes.push({ index, part: role, mode: entryOf(this.modes, keyOf(link), () => ({})) });
        } else if (role && direction) {
          const subject = subjectOf(series);
          const mode = link ? entryOf(this.modes, keyOf(link), () => ({})) : {};
          const flow = (subject.flows[direction] ??= {
            id: this.flowCount++,
            subject,
            mode,
            interval: 0,
            lastEnd: NaN,
          });
          flow.interval = table.interval;
          const own = entryOf(columns, flow, () => ({
            flow,
            bytes: -1,
            rate: -1,
            utilization: -1,
            mix: [],
            total: NaN,
          }));
          if (role === 'bytes' || role === 'rate' || role === 'utilization') own[role] = index;
          else own.mix[MIX_ROLES.findIndex((each) => each === role)] = index;
        }
      });
      const indexOf = (role: Field['role']): number => table.series.findIndex(({ field }) => field.role === role);
      const roles = {
        observed: indexOf('observed'),
        sweep: indexOf('sweep'),
        otherSamplers: indexOf('other-samplers'),
      };
      return { columns: [...columns.values()].filter(({ rate }) => rate >= 0), roles, errors, modes };
    });
  }

  private subjectOf({ source, device, title, simulated }: Table, { subject, link }: Series): Subject {
    const create = (): Subject => ({ id: this.subjects.size, source, device, title, simulated, subject, flows: {} });
    return Object.assign(entryOf(this.subjects, `${source}\n${device}\n${subject}`, create), link && { link });
  }
}
