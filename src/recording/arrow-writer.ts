// Rows as Arrow IPC messages. The library's own writer queues bytes, but a file needs to know where a message ends.

import { BufferRegion, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { Field, Schema } from 'apache-arrow/schema';
import { type DataType, Float64, Int16, Int64, List, Uint32, Utf8 } from 'apache-arrow/type';
import { checksumNote, seal } from './checksum.js';
import {
  CHECKSUM,
  COLUMN_NAMES,
  FORMAT_VERSION,
  MAX_BODY,
  MAX_ROWS,
  NOTE_ROW,
  type Row,
  VERSION_KEY,
} from './format.js';

export const END_OF_STREAM = Buffer.from(Int32Array.of(-1, 0).buffer);
const NO_NULLS = new Uint8Array(0);

const padded = (length: number): number => Math.ceil(length / 8) * 8;

/** A message with room for its body, which is the last `bodyLength` bytes. */
function frame(message: Message): Buffer {
  const header = Message.encode(message);
  const bytes = Buffer.alloc(8 + padded(header.length) + message.bodyLength);
  bytes.writeInt32LE(-1, 0);
  bytes.writeInt32LE(padded(header.length), 4);
  bytes.set(header, 8);
  return bytes;
}

export function encodeSchema(): Buffer {
  const listOf = (type: DataType, nullable = false): List => new List(new Field('item', type, nullable));
  const types = [new Uint32(), listOf(new Int64()), listOf(new Float64(), true), listOf(new Int16()), new Utf8()];
  const fields = COLUMN_NAMES.map((name, index) => new Field<DataType>(name, types[index]));
  return frame(Message.from(new Schema(fields, new Map([[VERSION_KEY, String(FORMAT_VERSION)], CHECKSUM]))));
}

/** Where each part starts and the last one ends, and the parts end to end. */
function joined<Items extends Float64Array | Int16Array | Uint8Array>(
  parts: readonly Items[],
  Type: new (length: number) => Items,
): [offsets: Int32Array, items: Items] {
  const offsets = new Int32Array(parts.length + 1);
  parts.forEach((part, index) => (offsets[index + 1] = offsets[index] + part.length));
  const items = new Type(offsets[parts.length]);
  parts.forEach((part, index) => items.set(part, offsets[index]));
  return [offsets, items];
}

function validityOf(values: Float64Array): [bitmap: Uint8Array, nulls: number] {
  const bitmap = new Uint8Array(Math.ceil(values.length / 8)).fill(0xff);
  let nulls = 0;
  for (let index = 0; index < values.length; index++) {
    if (!Number.isNaN(values[index])) continue;
    bitmap[index >> 3] &= ~(1 << (index & 7));
    nulls++;
  }
  return [nulls > 0 ? bitmap : NO_NULLS, nulls];
}

/** One record batch, with its checksum. */
export function encodeRows(content: readonly Row[]): Buffer {
  const textLength = content.reduce((sum, { note }) => sum + Buffer.byteLength(note), 0);
  const rows = [...content, { ...NOTE_ROW, note: checksumNote(textLength) }];
  const column = <Cell>(of: (row: Row) => Cell): Cell[] => rows.map(of);
  const [edgeOffsets, edges] = joined<Float64Array>(
    column((row) => row.edges),
    Float64Array,
  );
  const [valueOffsets, values] = joined<Float64Array>(
    column((row) => row.values),
    Float64Array,
  );
  const [remainderOffsets, remainders] = joined<Int16Array>(
    column((row) => row.remainders),
    Int16Array,
  );
  const [noteOffsets, notes] = joined<Uint8Array>(
    column((row) => Buffer.from(row.note)),
    Uint8Array,
  );
  const [validity, nulls] = validityOf(values);

  // Arrow's order: column by column, a list before its items, and a validity bitmap first in each.
  const arrays: [length: number, nulls: number, ...buffers: ArrayBufferView[]][] = [
    [rows.length, 0, NO_NULLS, Uint32Array.from(rows, (row) => row.table)],
    [rows.length, 0, NO_NULLS, edgeOffsets],
    [edges.length, 0, NO_NULLS, BigInt64Array.from(edges, (edge) => BigInt(Math.round(edge)))],
    [rows.length, 0, NO_NULLS, valueOffsets],
    [values.length, nulls, validity, values],
    [rows.length, 0, NO_NULLS, remainderOffsets],
    [remainders.length, 0, NO_NULLS, remainders],
    [rows.length, 0, NO_NULLS, noteOffsets, notes],
  ];
  const buffers = arrays.flatMap(([, , ...each]) => each);
  let bodyLength = 0;
  const regions = buffers.map(({ byteLength }) => {
    const region = new BufferRegion(bodyLength, byteLength);
    bodyLength += padded(byteLength);
    return region;
  });
  if (bodyLength > MAX_BODY || rows.length > MAX_ROWS) throw new Error('a batch is too large for the format');

  const nodes = arrays.map(([length, nullCount]) => new FieldNode(length, nullCount));
  const bytes = frame(Message.from(new RecordBatch(rows.length, nodes, regions, null), bodyLength));
  buffers.forEach(({ buffer, byteOffset, byteLength }, index) =>
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), bytes.length - bodyLength + regions[index].offset),
  );
  return seal(bytes);
}
