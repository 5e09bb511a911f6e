import { constants, crc32, createDeflateRaw } from 'node:zlib';

const HEADER = Buffer.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3);
const LAST_BLOCK = Buffer.of(3, 0);

/** Puts bytes where they belong, wholly or, if it rejects, not at all. */
export type Store = (bytes: Buffer) => Promise<void>;

/**
 * A gzip file, piece by piece. It can be read up to the end of any piece, and zlib works on a thread of Node's pool.
 * The header and trailer are made here, because zlib's own would count a piece that could not be stored.
 */
export class GzipStream {
  private readonly deflate = createDeflateRaw({ flush: constants.Z_SYNC_FLUSH, chunkSize: 2 ** 16 });
  private output: Buffer[] = [];
  private checksum = 0;
  private length = 0;

  constructor() {
    this.deflate.on('data', (chunk: Buffer) => this.output.push(chunk));
  }

  async add(bytes: Buffer, store: Store, isLast: boolean): Promise<void> {
    this.output = this.length === 0 ? [HEADER] : [];
    await new Promise<void>((done, fail) => this.deflate.write(bytes, (error) => (error ? fail(error) : done())));
    const [checksum, length] = [crc32(bytes, this.checksum), this.length + bytes.length];
    if (isLast) this.output.push(LAST_BLOCK, Buffer.from(Uint32Array.of(checksum, length).buffer));
    try {
      await store(Buffer.concat(this.output));
    } catch (error) {
      // Later pieces must not refer to this one.
      this.deflate.reset();
      throw error;
    }
    [this.checksum, this.length] = [checksum, length];
  }

  close(): void {
    this.deflate.close();
  }
}
