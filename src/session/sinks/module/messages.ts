// What passes between the main thread and a sink's worker. A table crosses once, and is then known by its number.

import type { Batch } from '../../../model/batch.js';
import type { Field } from '../../../model/field.js';
import { PackedSamples, type Samples } from '../../../model/samples.js';
import type { Series, Table } from '../../../model/table.js';
import type { ModuleLocation } from './locate.js';

export interface WorkerSetup extends ModuleLocation {
  readonly target: string | undefined;
  /** The main thread's. Where a package starts Node through its own loader, a thread would name that loader. */
  readonly execPath: string;
}

export interface PackedBatch extends Omit<Batch, 'tables' | 'samples'> {
  readonly newTables: ReadonlyMap<number, Table>;
  readonly tables: readonly number[];
  readonly samples: readonly (Pick<Samples, 'start' | 'end' | 'offsets' | 'origins'> & { readonly table: number })[];
}

export type Request = { readonly kind: 'write'; readonly batch: PackedBatch } | { readonly kind: 'close' };

/** `done` answers the start and each request. The others can come at any time. */
export type Report =
  | { readonly kind: 'done'; readonly error?: string }
  | { readonly kind: 'log' | 'stray-error'; readonly message: string }
  | { readonly kind: 'failure' };

/** Both ends remember exactly the tables that the previous batch listed. */
export class BatchPacker {
  private numbers = new Map<Table, number>();
  private nextNumber = 0;

  pack({ tables, samples, ...rest }: Batch): PackedBatch {
    const newTables = new Map<number, Table>();
    const numberOf = (table: Table): number => {
      const known = this.numbers.get(table);
      if (known !== undefined) return known;
      this.numbers.set(table, this.nextNumber);
      newTables.set(this.nextNumber, table);
      return this.nextNumber++;
    };
    const packed = {
      ...rest,
      newTables,
      tables: tables.map(numberOf),
      samples: samples.map(({ table, start, end, offsets, origins }) => ({
        table: numberOf(table),
        start,
        end,
        offsets,
        origins,
      })),
    };
    this.numbers = new Map(tables.map((table, index) => [table, packed.tables[index]]));
    return packed;
  }
}

export class BatchUnpacker {
  private tables = new Map<number, Table>();
  private readonly fields = new Map<string, Field>();

  unpack({ newTables, tables, samples, ...rest }: PackedBatch): Batch {
    const known = this.tables;
    for (const [number, table] of newTables) {
      known.set(number, { ...table, series: this.sharingFields(table.series), info: this.sharingFields(table.info) });
    }
    const tableOf = (number: number): Table => known.get(number) as Table;
    this.tables = new Map(tables.map((number) => [number, tableOf(number)]));
    return {
      ...rest,
      tables: tables.map(tableOf),
      samples: samples.map(
        (each) => new PackedSamples(tableOf(each.table), each.start, each.end, each.offsets, each.origins),
      ),
    };
  }

  /** Each message brings its own copy of a field, where a sink may expect one object. */
  private sharingFields(list: readonly Series[]): Series[] {
    return list.map((series) => {
      const field = this.fields.get(series.field.name) ?? series.field;
      this.fields.set(field.name, field);
      return { ...series, field };
    });
  }
}
