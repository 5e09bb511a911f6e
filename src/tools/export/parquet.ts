import { ByteWriter, type ColumnSource, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import type { Samples } from '../../model/samples.js';
import type { Excerpt } from '../../recording/excerpt.js';
import { packageVersion } from '../../support/package.js';
import { SECOND } from '../../support/time.js';
import { perSeries, samplesOf, TEXT_COLUMNS, textCells } from './rows.js';

const GROUP_ROWS = 32_768;
const MAX_TOTAL = 2n ** 64n - 1n;

const required = { repetition_type: 'REQUIRED' } as const;
const COLUMNS: readonly SchemaElement[] = [
  {
    ...required,
    name: 'time',
    type: 'INT64',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'NANOS' },
  },
  { ...required, name: 'start', type: 'DOUBLE' },
  { ...required, name: 'end', type: 'DOUBLE' },
  ...TEXT_COLUMNS.map((name) => ({ ...required, name, type: 'BYTE_ARRAY', converted_type: 'UTF8' }) as const),
  { ...required, name: 'simulated', type: 'BOOLEAN' },
  { ...required, name: 'value', type: 'DOUBLE' },
  { repetition_type: 'OPTIONAL', name: 'total', type: 'INT64', converted_type: 'UINT_64' },
];

/** A measured value's exact total, if it is one of a counter that counts whole things. */
function wholeTotal(samples: Samples, window: number, index: number): bigint | undefined {
  const { kind, unit } = samples.table.series[index].field;
  return kind === 'counter' && (unit === 'bytes' || unit === 'count') ? samples.total(window, index) : undefined;
}

/** Collects rows, and gives the file's bytes a row group at a time. */
class ParquetRows {
  count = 0;
  private readonly columns = COLUMNS.map(() => new Array<unknown>(GROUP_ROWS));
  private readonly bytes = new ByteWriter();
  private readonly writer = new ParquetWriter({
    writer: this.bytes,
    schema: [{ name: 'root', num_children: COLUMNS.length }, ...COLUMNS],
    createdBy: `lanescope version ${packageVersion()}`,
  });

  add(when: readonly unknown[], what: readonly unknown[], value: number, total: bigint | null): void {
    let column = 0;
    for (const cell of when) this.columns[column++][this.count] = cell;
    for (const cell of what) this.columns[column++][this.count] = cell;
    this.columns[column++][this.count] = value;
    this.columns[column][this.count++] = total;
  }

  async take(isLast: boolean): Promise<Uint8Array> {
    const columnData = COLUMNS.map(({ name, type }, index): ColumnSource => {
      const data = this.columns[index];
      data.length = this.count;
      // Every group holds every name, so their lowest and highest would help no reader.
      const asText = { encoding: 'RLE_DICTIONARY', statistics: false } as const;
      return { name, data, offsetIndex: false, ...(type === 'BYTE_ARRAY' && asText) };
    });
    await this.writer.write({ columnData, rowGroupSize: GROUP_ROWS });
    if (isLast) await this.writer.finish();
    const bytes = this.bytes.getBytes().slice();
    this.count = this.bytes.index = 0;
    return bytes;
  }
}

export default async function* parquet(excerpt: Excerpt): AsyncGenerator<Uint8Array> {
  const rows = new ParquetRows();
  const cellsOf = perSeries((table, series) => [...textCells(table, series), table.simulated]);
  const seconds = (time: number): number => (time - excerpt.recording.start) / SECOND;
  for await (const batch of samplesOf(excerpt)) {
    const wallClockOffset = BigInt(Math.round(batch.wallClockOffset));
    for (const samples of batch.samples) {
      const times = Array.from(samples.end, (end, window) => [
        BigInt(end) + wallClockOffset,
        seconds(samples.start[window]),
        seconds(end),
      ]);
      // Series by series, because runs of equal cells take almost no space.
      for (const [index, cells] of cellsOf(samples.table).entries()) {
        for (let window = 0; window < samples.count; window++) {
          const value = samples.value(window, index);
          if (value === undefined) continue;
          const total = wholeTotal(samples, window, index) ?? -1n;
          rows.add(times[window], cells, value, total >= 0n && total <= MAX_TOTAL ? total : null);
          if (rows.count === GROUP_ROWS) yield await rows.take(false);
        }
      }
    }
  }
  yield await rows.take(true);
}
