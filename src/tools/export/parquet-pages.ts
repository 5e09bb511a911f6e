// Parquet's pages, made straight from typed arrays and runs. The library's own writer looks at each cell of each
// column, which is ten times the work, so it is left with the headers, the compression and the footer.

import type { SchemaElement } from 'hyparquet-writer';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';

type RowGroup = Parameters<typeof writeMetadata>[1]['row_groups'][number];
type ChunkMetadata = NonNullable<RowGroup['columns'][number]['meta_data']>;

const MAGIC = Buffer.from('PAR1');
/** Bits of an index into a dictionary. Two whole bytes need no packing. */
const INDEX_WIDTH = 16;
/** Of one row group, so that any dictionary can be indexed. */
export const MAX_GROUP_ROWS = 2 ** INDEX_WIDTH;

/** The content of a page. */
export interface Compressed {
  readonly bytes: Uint8Array;
  /** Before compression. */
  readonly size: number;
}

/** One column of a row group. */
export interface Chunk {
  readonly encoding: 'PLAIN' | 'RLE' | 'RLE_DICTIONARY';
  readonly data: Compressed;
  readonly dictionary?: Compressed & { readonly count: number };
  /** For an optional column: runs of 1 for rows with a value, and of 0 for the others. */
  readonly presence?: Runs;
  readonly statistics?: ChunkMetadata['statistics'];
}

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

export function compress(content: ArrayBufferView): Compressed {
  return { bytes: snappyCompress(bytesOf(content)), size: content.byteLength };
}

/** A column of small numbers that seldom change, in Parquet's run-length encoding. */
export class Runs {
  private readonly writer = new ByteWriter();
  private value = 0;
  private length = 0;

  constructor(private readonly valueBytes: 1 | 2) {}

  add(value: number, length: number): void {
    if (value !== this.value) this.endRun();
    this.value = value;
    this.length += length;
  }

  finish(): Uint8Array {
    this.endRun();
    return this.writer.getBytes();
  }

  private endRun(): void {
    if (this.length === 0) return;
    this.writer.appendVarInt(this.length * 2);
    this.writer.appendUint8(this.value & 0xff);
    if (this.valueBytes === 2) this.writer.appendUint8(this.value >> 8);
    this.length = 0;
  }
}

/** The first `count` indexes into a dictionary. They are stored in eights, so the array must reach the next eight. */
export function packIndexes(indexes: Uint16Array, count: number): Compressed {
  const eights = Math.ceil(count / 8);
  const writer = new ByteWriter();
  writer.appendUint8(INDEX_WIDTH);
  writer.appendVarInt(eights * 2 + 1);
  writer.appendBytes(bytesOf(indexes.fill(0, count, eights * 8).subarray(0, eights * 8)));
  return compress(writer.getBytes());
}

export function flagChunk(flags: Runs): Chunk {
  const runs = flags.finish();
  return { encoding: 'RLE', data: compress(Buffer.concat([bytesOf(Uint32Array.of(runs.length)), runs])) };
}

/** It has no statistics: every group holds every name, so their lowest and highest would help no reader. */
export class TextColumn {
  private readonly indexes = new Map<string, number>();
  private readonly texts = new ByteWriter();
  private readonly runs = new Runs(2);

  /** Bytes of its distinct texts. */
  get size(): number {
    return this.texts.offset;
  }

  add(text: string, rows: number): void {
    let index = this.indexes.get(text);
    if (index === undefined) {
      this.indexes.set(text, (index = this.indexes.size));
      const bytes = Buffer.from(text);
      this.texts.appendUint32(bytes.length);
      this.texts.appendBytes(bytes);
    }
    this.runs.add(index, rows);
  }

  finish(): Chunk {
    return {
      encoding: 'RLE_DICTIONARY',
      dictionary: { ...compress(this.texts.getBytes()), count: this.indexes.size },
      data: compress(Buffer.concat([Buffer.of(INDEX_WIDTH), this.runs.finish()])),
    };
  }
}

/** Gives a file's bytes a row group at a time. */
export class ParquetFile {
  private readonly writer = new ByteWriter();
  private readonly groups: RowGroup[] = [];

  constructor(private readonly columns: readonly (SchemaElement & Pick<ChunkMetadata, 'type'>)[]) {
    this.writer.appendBytes(MAGIC);
  }

  addGroup(rows: number, chunks: readonly Chunk[]): Uint8Array {
    const start = this.writer.offset;
    const columns = chunks.map((chunk, index) => ({
      file_offset: BigInt(this.writer.offset),
      meta_data: this.addChunk(rows, chunk, index),
    }));
    this.groups.push({
      columns,
      num_rows: BigInt(rows),
      total_byte_size: columns.reduce((sum, { meta_data }) => sum + meta_data.total_uncompressed_size, 0n),
      total_compressed_size: BigInt(this.writer.offset - start),
    });
    return this.take();
  }

  finish(createdBy: string): Uint8Array {
    const { writer, columns, groups } = this;
    writeMetadata(writer, {
      version: 2,
      created_by: createdBy,
      schema: [{ name: 'root', num_children: columns.length }, ...columns],
      num_rows: groups.reduce((sum, { num_rows }) => sum + num_rows, 0n),
      row_groups: groups,
      metadata_length: 0,
    });
    writer.appendBytes(MAGIC);
    return this.take();
  }

  private addChunk(rows: number, chunk: Chunk, column: number): ChunkMetadata {
    const { writer } = this;
    const { encoding, data, dictionary, presence, statistics } = chunk;
    const start = writer.offset;
    if (dictionary) {
      writePageHeader(writer, {
        type: 'DICTIONARY_PAGE',
        uncompressed_page_size: dictionary.size,
        compressed_page_size: dictionary.bytes.length,
        dictionary_page_header: { num_values: dictionary.count, encoding: 'PLAIN' },
      });
      writer.appendBytes(dictionary.bytes);
    }
    const dataStart = writer.offset;
    const levels = presence?.finish() ?? new Uint8Array();
    writePageHeader(writer, {
      type: 'DATA_PAGE_V2',
      uncompressed_page_size: levels.length + data.size,
      compressed_page_size: levels.length + data.bytes.length,
      data_page_header_v2: {
        ...{ num_values: rows, num_rows: rows, num_nulls: Number(statistics?.null_count ?? 0) },
        ...{ definition_levels_byte_length: levels.length, repetition_levels_byte_length: 0 },
        ...{ encoding, is_compressed: true },
      },
    });
    writer.appendBytes(levels);
    writer.appendBytes(data.bytes);
    const saved = data.size - data.bytes.length + (dictionary ? dictionary.size - dictionary.bytes.length : 0);
    return {
      type: this.columns[column].type,
      path_in_schema: [this.columns[column].name],
      encodings: dictionary ? ['PLAIN', encoding] : [encoding],
      codec: 'SNAPPY',
      num_values: BigInt(rows),
      total_compressed_size: BigInt(writer.offset - start),
      total_uncompressed_size: BigInt(writer.offset - start + saved),
      dictionary_page_offset: dictionary && BigInt(start),
      data_page_offset: BigInt(dataStart),
      statistics,
    };
  }

  private take(): Uint8Array {
    const bytes = this.writer.getBytes().slice();
    this.writer.index = 0;
    return bytes;
  }
}
