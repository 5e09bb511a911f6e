// What the page draws of a table, which both readings of a recording must see alike.

import { capacityOfFlow, type Flow, type LinkWindows } from '../../analysis/link-windows.js';
import { isDrawn } from '../../model/field.js';
import type { Samples } from '../../model/samples.js';
import type { Series } from '../../model/table.js';
import { DOWN } from './page/codes.js';

export interface Column {
  readonly series: Series;
  readonly index: number;
  /** Where the table has the width of its link; -1 if nowhere. */
  readonly width: number;
  /** Of a utilization: where the table has its rate. */
  readonly rate?: number;
  /** Set if the table has no utilization, so that it is this flow's rate over its capacity. */
  readonly flow?: Flow;
}

/** How far a counter has risen. One that begins anew, as after a restart, goes on from where it was. */
export interface Rise {
  last: number;
  total: number;
}

function utilizationSeries(rate: Series): Series {
  const field = { ...rate.field, role: 'utilization', unit: 'ratio' } as const;
  return { ...rate, field, key: `${rate.key} utilization`, title: `${rate.title} utilization` };
}

export function columnsOf({ samples: { table }, columns: flows }: LinkWindows): Column[] {
  const widths = new Map<string, number>();
  table.series.forEach(({ field, subject }, index) => field.role === 'width' && widths.set(subject, index));
  const rates = new Map(flows.map(({ utilization, rate }) => [utilization, rate]));
  const columnOf = (series: Series, index: number): Column => ({
    series,
    index,
    width: series.field.kind === 'counter' ? -1 : (widths.get(series.subject) ?? -1),
    rate: rates.get(index),
  });
  return [
    ...table.series.flatMap((series, index) => (isDrawn(series.field) ? columnOf(series, index) : [])),
    ...flows.flatMap(({ utilization, rate, flow }) =>
      utilization < 0 ? { ...columnOf(utilizationSeries(table.series[rate]), rate), rate, flow } : [],
    ),
  ];
}

let scratch = new Float64Array(0);

/** A value for each window: NaN, DOWN or a number. It holds until the next call, and may be longer than needed. */
export function readColumn({ count, offsets, origins }: Samples, column: Column, rise?: Rise): Float64Array {
  if (scratch.length < count) scratch = new Float64Array(count);
  const { index, width, flow } = column;
  const divisor = flow ? capacityOfFlow(flow) : 1;
  for (let window = 0, row = 0; window < count; window++, row += origins.length) {
    let value = (offsets[row + index] + origins[index]) / divisor;
    if (rise && !Number.isNaN(value)) {
      if (value > rise.last) rise.total += value - rise.last;
      rise.last = value;
      value = rise.total;
    }
    scratch[window] = width >= 0 && offsets[row + width] === 0 ? DOWN : value;
  }
  return scratch;
}
