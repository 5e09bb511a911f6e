import type { Batch } from '../model/batch.js';
import type { Samples } from '../model/samples.js';
import type { Table } from '../model/table.js';
import { NO_TABLE, NOTE_ROW, type Row } from './format.js';
import { eventNote, tableNote } from './notes.js';
import { rangesNote } from './range-notes.js';

/** Up to here, a double is within 2^14 of the total that it stands for. */
const MAX_EXACT_TOTAL = 2 ** 68;

export function noteRow(note: object): Row {
  return { ...NOTE_ROW, note: JSON.stringify(note) };
}

/** Each value as the nearest double, and what that lacks of a total too large for one. */
function splitValues({ offsets, origins }: Samples): Pick<Row, 'values' | 'remainders'> {
  if (origins.every((origin) => origin === 0)) return { values: offsets, remainders: NOTE_ROW.remainders };
  const values = new Float64Array(offsets.length);
  const remainders = new Int16Array(offsets.length);
  for (let index = 0; index < offsets.length; index++) {
    const origin = origins[index % origins.length];
    values[index] = origin + offsets[index];
    if (origin !== 0 && values[index] < MAX_EXACT_TOTAL) {
      remainders[index] = Math.round(offsets[index]) - (values[index] - origin);
    }
  }
  return { values, remainders: remainders.some(Boolean) ? remainders : NOTE_ROW.remainders };
}

function* sampleRows(table: number, samples: Samples): Generator<Row> {
  const { start, end, count } = samples;
  const width = samples.table.series.length;
  const { values, remainders } = splitValues(samples);
  for (let first = 0, next = 1; next <= count; next++) {
    if (next < count && start[next] === end[next - 1]) continue;
    const edges = new Float64Array(next - first + 1);
    edges[0] = start[first];
    edges.set(end.subarray(first, next), 1);
    const [from, to] = [first * width, next * width];
    yield { table, edges, values: values.subarray(from, to), remainders: remainders.subarray(from, to), note: '' };
    first = next;
  }
}

/** Turns batches into rows. A table is described once, and after that named by a number. */
export class BatchEncoder {
  private ids = new Map<Table, number>();
  private lastId = NO_TABLE;
  private listed: string | undefined;
  private wallClockOffset = NaN;

  /** No rows, if the batch holds nothing new. */
  encode({ time, wallClockOffset, tables, samples, events, ...ranges }: Batch): Row[] {
    const descriptions: Row[] = [];
    const idOf = (table: Table): number => {
      let id = this.ids.get(table);
      if (id === undefined) {
        this.ids.set(table, (id = ++this.lastId));
        descriptions.push({ ...noteRow(tableNote(id, table)), describes: true });
      }
      return id;
    };
    const ids = tables.map(idOf);
    const rows = [
      ...events.map((event) => noteRow(eventNote(event))),
      ...[rangesNote(ranges) ?? []].flat().map(noteRow),
      ...samples.flatMap((each) => [...sampleRows(idOf(each.table), each)]),
    ];
    const isSameList = ids.join() === this.listed;
    if (this.ids.size > tables.length) this.ids = new Map(tables.map((table, index) => [table, ids[index]]));
    if (rows.length === 0 && isSameList) return [];

    const note = {
      type: 'batch',
      time,
      ...(wallClockOffset !== this.wallClockOffset && { wall_clock_offset: wallClockOffset }),
      ...(!isSameList && { tables: ids }),
    };
    const describes = !isSameList || wallClockOffset !== this.wallClockOffset;
    this.listed = ids.join();
    this.wallClockOffset = wallClockOffset;
    return [{ ...noteRow(note), describes }, ...descriptions, ...rows];
  }

  /** Earlier rows never reached the file, so what they described must be described again. */
  forget(): void {
    this.ids.clear();
    this.listed = undefined;
    this.wallClockOffset = NaN;
  }
}
