// Arrow IPC messages back into rows. The library's own reader believes every count and length; this one checks them.

import { Message } from 'apache-arrow/fb/message';
import { MessageHeader } from 'apache-arrow/fb/message-header';
import { RecordBatch } from 'apache-arrow/fb/record-batch';
import { Schema } from 'apache-arrow/fb/schema';
import { ByteBuffer } from 'flatbuffers';
import type { FileHandle } from 'node:fs/promises';
import { check, COLUMN_NAMES, MAX_BODY, MAX_HEADER, MAX_ROWS, type Row, VERSION_KEY } from './format.js';

const ARRAY_COUNT = 8;
const BUFFER_COUNT = 17;
const VALUES_ARRAY = 4;
const VALUES_VALIDITY = 8;
const MAX_METADATA = 100;

export interface ArrowMessage {
  readonly header: Message;
  readonly body: ArrayBuffer;
}

/** The messages of a file or pipe, in turn. */
export class MessageReader {
  /** Bytes read so far. */
  position = 0;
  private readonly chunk = new Uint8Array(2 ** 20);
  private unread = this.chunk.subarray(0, 0);

  constructor(private readonly file: FileHandle) {}

  /** 'end' is the mark that a writer leaves when it closes; 'cut' is any other way for the bytes to run out. */
  async next(): Promise<ArrowMessage | 'end' | 'cut'> {
    const prefix = await this.take(8);
    if (!prefix) return 'cut';
    const [marker, headerLength] = new Uint32Array(prefix);
    // After a power cut, a file can end in zeros where its last blocks were never written.
    if (marker === 0 && headerLength === 0) return 'cut';
    check(marker === 0xffffffff, 'no message starts here');
    if (headerLength === 0) return 'end';
    check(headerLength <= MAX_HEADER, `a header claims ${headerLength} bytes, and the limit is 64 KiB`);
    const bytes = await this.take(headerLength);
    if (!bytes) return 'cut';
    const header = Message.getRootAsMessage(new ByteBuffer(new Uint8Array(bytes)));
    const length = BigInt.asUintN(64, header.bodyLength());
    check(length <= MAX_BODY, `a batch claims ${String(length)} bytes, and the limit is 256 MiB`);
    const body = await this.take(Number(length));
    return body ? { header, body } : 'cut';
  }

  async hasMore(): Promise<boolean> {
    if (this.unread.length === 0) {
      const { bytesRead } = await this.file.read(this.chunk, 0, this.chunk.length, null);
      this.unread = this.chunk.subarray(0, bytesRead);
    }
    return this.unread.length > 0;
  }

  private async take(length: number): Promise<ArrayBuffer | undefined> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (!(await this.hasMore())) return undefined;
      const part = this.unread.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      this.position += part.length;
      this.unread = this.unread.subarray(part.length);
    }
    return bytes.buffer;
  }
}

/** The format version that a schema states, and whether its columns are those of this version. */
export function decodeSchema({ header }: ArrowMessage): { version: string | undefined; hasColumns: boolean } {
  check(header.headerType() === MessageHeader.Schema, 'it does not start with a schema');
  const schema = header.header(new Schema()) as Schema | null;
  check(schema && schema.customMetadataLength() <= MAX_METADATA, 'its schema cannot be read');
  const metadata = Array.from({ length: schema.customMetadataLength() }, (_, index) => schema.customMetadata(index));
  return {
    version: metadata.find((entry) => entry?.key() === VERSION_KEY)?.value() ?? undefined,
    hasColumns:
      schema.fieldsLength() === COLUMN_NAMES.length &&
      COLUMN_NAMES.every((name, index) => schema.fields(index)?.name() === name),
  };
}

interface ArrayType<Items> {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBuffer, offset: number, length: number): Items;
}

/** The rows of a record batch. They share its body. */
export function decodeRows({ header, body }: ArrowMessage): Row[] {
  check(header.headerType() === MessageHeader.RecordBatch, 'a message is not a record batch');
  const batch = header.header(new RecordBatch()) as RecordBatch | null;
  check(batch?.nodesLength() === ARRAY_COUNT && batch.buffersLength() === BUFFER_COUNT, 'a batch has other columns');
  check(!batch.compression(), 'a batch is compressed');
  const count = Number(batch.length());
  check(count >= 0 && count <= MAX_ROWS, `a batch claims ${count} rows, and the limit is ${MAX_ROWS}`);

  const buffer = <Items>(index: number, Type: ArrayType<Items>, length: number): Items => {
    const region = batch.buffers(index);
    const [offset, size] = [Number(region?.offset()), Number(region?.length())];
    const isInside = offset >= 0 && offset % 8 === 0 && offset + size <= body.byteLength;
    check(isInside && length * Type.BYTES_PER_ELEMENT <= size, 'a column is longer than its batch');
    return new Type(body, offset, length);
  };
  const list = <Items>(offsetsIndex: number, itemsIndex: number, Type: ArrayType<Items>): [Int32Array, Items] => {
    const offsets = buffer(offsetsIndex, Int32Array, count + 1);
    check(
      offsets.every((offset, row) => offset >= (row > 0 ? offsets[row - 1] : 0)),
      'a list has a negative length',
    );
    return [offsets, buffer(itemsIndex, Type, offsets[count])];
  };
  const tables = buffer<Uint32Array>(1, Uint32Array, count);
  const [edgeOffsets, wholeEdges] = list<BigInt64Array>(3, 5, BigInt64Array);
  const [valueOffsets, values] = list<Float64Array>(7, 9, Float64Array);
  const [remainderOffsets, remainders] = list<Int16Array>(11, 13, Int16Array);
  const [noteOffsets, notes] = list<Uint8Array>(15, 16, Uint8Array);

  const edges = Float64Array.from(wholeEdges, Number);
  if (batch.nodes(VALUES_ARRAY)?.nullCount()) {
    const validity = buffer<Uint8Array>(VALUES_VALIDITY, Uint8Array, Math.ceil(values.length / 8));
    for (let index = 0; index < values.length; index++) {
      if ((validity[index >> 3] & (1 << (index & 7))) === 0) values[index] = NaN;
    }
  }
  check(!values.includes(Infinity) && !values.includes(-Infinity), 'a value is infinite');

  const text = Buffer.from(body, notes.byteOffset, notes.length);
  return Array.from(tables, (table, row) => ({
    table,
    edges: edges.subarray(edgeOffsets[row], edgeOffsets[row + 1]),
    values: values.subarray(valueOffsets[row], valueOffsets[row + 1]),
    remainders: remainders.subarray(remainderOffsets[row], remainderOffsets[row + 1]),
    note: text.toString('utf8', noteOffsets[row], noteOffsets[row + 1]),
  }));
}
