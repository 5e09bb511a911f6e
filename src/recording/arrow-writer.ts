// Rows as Arrow IPC messages. The library's own writer queues bytes, but a file needs to know where a message ends.

import { BufferRegion, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { Field, Schema } from 'apache-arrow/schema';
import { type DataType, Float64, Int16, Int64, List, Uint32, Utf8 } from 'apache-arrow/type';
import { mayHaveNaN } from '../support/collections.js';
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
const NO_NULLS: Pieces = [];

const padded = (length: number): number => Math.ceil(length / 8) * 8;

/** Gives so many bytes, all zero. */
type Allocate = (length: number) => Buffer;

/** A message with room for its body, which is the last `bodyLength` bytes. */
function frame(message: Message, allocate: Allocate = (length) => Buffer.alloc(length)): Buffer {
  const header = Message.encode(message);
  const bytes = allocate(8 + padded(header.length) + message.bodyLength);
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

/** One of Arrow's buffers, in pieces that go end to end. */
type Pieces = readonly (Float64Array | BigInt64Array | Int32Array | Uint32Array | Int16Array | Uint8Array | string)[];

const bytesIn = (pieces: Pieces): number => pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);

/** Where each piece starts, and the last one ends. */
function offsetsOf(pieces: Pieces): Int32Array {
  const offsets = new Int32Array(pieces.length + 1);
  pieces.forEach(
    (piece, index) =>
      (offsets[index + 1] = offsets[index] + (typeof piece === 'string' ? Buffer.byteLength(piece) : piece.length)),
  );
  return offsets;
}

function validityOf(pieces: readonly Float64Array[], length: number): [bitmap: Pieces, nulls: number] {
  let bitmap;
  let [first, nulls] = [0, 0];
  for (const values of pieces) {
    for (let index = mayHaveNaN(values) ? 0 : values.length; index < values.length; index++) {
      if (!Number.isNaN(values[index])) continue;
      bitmap ??= new Uint8Array(Math.ceil(length / 8)).fill(0xff);
      bitmap[(first + index) >> 3] &= ~(1 << ((first + index) & 7));
      nulls++;
    }
    first += values.length;
  }
  return [bitmap ? [bitmap] : NO_NULLS, nulls];
}

/** One record batch with its checksum, and how many measured values it holds. */
export function encodeRows(content: readonly Row[], allocate?: Allocate): { bytes: Buffer; values: number } {
  const texts = content.map(({ note }) => note);
  texts.push(checksumNote(bytesIn(texts)));
  const rows = [...content, NOTE_ROW];
  const edges = rows.map((row) => BigInt64Array.from(row.edges, (edge) => BigInt(Math.round(edge))));
  const [values, remainders] = [rows.map((row) => row.values), rows.map((row) => row.remainders)];
  const [edgeOffsets, valueOffsets, remainderOffsets] = [edges, values, remainders].map(offsetsOf);
  const [validity, nulls] = validityOf(values, valueOffsets[rows.length]);

  // Arrow's order: column by column, a list before its items, and a validity bitmap first in each.
  const arrays: [length: number, nulls: number, ...buffers: Pieces[]][] = [
    [rows.length, 0, NO_NULLS, [Uint32Array.from(rows, (row) => row.table)]],
    [rows.length, 0, NO_NULLS, [edgeOffsets]],
    [edgeOffsets[rows.length], 0, NO_NULLS, edges],
    [rows.length, 0, NO_NULLS, [valueOffsets]],
    [valueOffsets[rows.length], nulls, validity, values],
    [rows.length, 0, NO_NULLS, [remainderOffsets]],
    [remainderOffsets[rows.length], 0, NO_NULLS, remainders],
    [rows.length, 0, NO_NULLS, [offsetsOf(texts)], texts],
  ];
  const buffers = arrays.flatMap(([, , ...each]) => each);
  let bodyLength = 0;
  const regions = buffers.map((pieces) => {
    const length = bytesIn(pieces);
    const region = new BufferRegion(bodyLength, length);
    bodyLength += padded(length);
    return region;
  });
  if (bodyLength > MAX_BODY || rows.length > MAX_ROWS) throw new Error('a batch is too large for the format');

  const nodes = arrays.map(([length, nullCount]) => new FieldNode(length, nullCount));
  const bytes = frame(Message.from(new RecordBatch(rows.length, nodes, regions, null), bodyLength), allocate);
  buffers.forEach((pieces, index) => {
    let at = bytes.length - bodyLength + regions[index].offset;
    for (const piece of pieces) {
      if (piece.length === 0) continue;
      if (typeof piece === 'string') at += bytes.write(piece, at);
      else at += Buffer.from(piece.buffer, piece.byteOffset, piece.byteLength).copy(bytes, at);
    }
  });
  return { bytes: seal(bytes), values: valueOffsets[rows.length] - nulls };
}
