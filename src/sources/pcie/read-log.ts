import { type FileResult, type FilesRead, readTogether, resultsOf } from '../../native/read-files.js';
import { sameItems } from '../../support/collections.js';

interface Read extends FilesRead {
  readonly paths: readonly string[];
}

const bytesOf = ({ buffer, byteOffset, byteLength }: Int32Array): Buffer => Buffer.from(buffer, byteOffset, byteLength);

/** The reads of one poll. They seldom give anything new, and to find that out costs far less than to make sense of them. */
export class ReadLog {
  private reads: Read[] = [];
  /** What `isUnchanged` has read, for the poll that follows it, so that no file is read twice. */
  private ahead: Read[] = [];

  /** Begins the log of a poll, unless all files are as they were. It stops at the first read that differs. */
  async isUnchanged(): Promise<boolean> {
    const ahead: Read[] = [];
    for (const { paths, bytes, sizes } of this.reads) {
      const read = { paths, ...(await readTogether(paths)) };
      ahead.push(read);
      if (read.bytes.equals(bytes) && bytesOf(read.sizes).equals(bytesOf(sizes))) continue;
      [this.reads, this.ahead] = [[], ahead];
      return false;
    }
    return ahead.length > 0;
  }

  /** The next poll will ask for other files. */
  forget(): void {
    [this.reads, this.ahead] = [[], []];
  }

  /** As `readFiles`. */
  readonly read = async (paths: readonly string[]): Promise<FileResult[]> => {
    const next = this.ahead.shift();
    const read = next && sameItems(next.paths, paths) ? next : { paths, ...(await readTogether(paths)) };
    this.reads.push(read);
    return resultsOf(read);
  };
}
