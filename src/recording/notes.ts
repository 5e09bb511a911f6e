// The JSON in a recording. Its keys are spelled out here, so that a change to the model cannot change the format.

import type { FabricEvent } from '../model/batch.js';
import { type Field, MODULES, type Unit } from '../model/field.js';
import { defineSeries, DIRECTIONS, type Series, type Table } from '../model/table.js';
import { check } from './format.js';
import {
  flag,
  identifier,
  listOf,
  mapOf,
  number,
  objectOf,
  oneOf,
  optional,
  type Shape,
  text,
  time,
} from './shapes.js';
import { UNIT_SYMBOLS } from './units.js';

const EVENT_KINDS = ['link-change', 'error-burst', 'xid', 'lost', 'restored', 'handover', 'notice'] as const;

const range: Shape<readonly [number, number]> = (json, name) => {
  const [min, max, ...rest] = listOf(number)(json, name);
  check(min <= max && rest.length === 0, `"${name}" is not a lowest and a highest value`);
  return [min, max];
};

const fieldShape: Shape<Field> = objectOf({
  name: identifier,
  kind: oneOf(['counter', 'gauge', 'info'] as const),
  unit: oneOf(Object.keys(UNIT_SYMBOLS) as Unit[]),
  help: text,
  module: optional(oneOf(MODULES)),
  labels: listOf(identifier),
  range: optional(range),
  hidden: optional(flag),
  role: optional(oneOf(['bytes', 'rate', 'utilization', 'errors'] as const)),
  aliases: optional(mapOf(text, listOf(text))),
});

const seriesShape = objectOf({
  field: identifier,
  labels: mapOf(identifier, text),
  subject: text,
  title: text,
  direction: optional(oneOf(DIRECTIONS)),
});

const tableShape = objectOf({
  id: number,
  source: text,
  device: text,
  title: text,
  simulated: flag,
  interval: time,
  fields: listOf(fieldShape),
  series: listOf(seriesShape),
  info: listOf(seriesShape),
});

export const batchShape = objectOf({ time, wall_clock_offset: optional(time), tables: optional(listOf(number)) });
const eventShape = objectOf({ time, kind: text, source: text, device: text, message: text });

export function tableNote(id: number, table: Table): object {
  const { source, device, title, simulated, interval, series, info } = table;
  const fields = new Map([...series, ...info].map(({ field }) => [field.name, field]));
  const stored = ({ field, labels, subject, title, direction }: Series): object => ({
    field: field.name,
    labels,
    subject,
    title,
    direction,
  });
  return {
    type: 'table',
    ...{ id, source, device, title, simulated, interval },
    fields: [...fields.values()].map((field) => fieldShape(field, 'field')),
    series: series.map(stored),
    info: info.map(stored),
  };
}

/** `known` holds the fields seen so far, so that tables share them as they do in a live session. */
export function readTable(json: unknown, known: Map<string, Field>): { id: number; table: Table } {
  const { id, fields, series, info, ...about } = tableShape(json, 'table');
  for (const field of fields) if (!known.has(field.name)) known.set(field.name, field);
  const restore = (stored: (typeof series)[number]): Series => {
    const field = known.get(stored.field);
    check(field, `the field ${stored.field} is not described`);
    return defineSeries(field, stored.labels, stored.subject, stored.title, stored.direction);
  };
  return { id, table: { ...about, series: series.map(restore), info: info.map(restore) } };
}

export function eventNote({ time, kind, source, device, message }: FabricEvent): object {
  return { type: 'event', time, kind, source, device, message: message.slice(0, 4096) };
}

/** A kind that a later release added reads as a notice. */
export function readEvent(json: unknown): FabricEvent {
  const event = eventShape(json, 'event');
  return { ...event, kind: EVENT_KINDS.find((kind) => kind === event.kind) ?? 'notice' };
}
