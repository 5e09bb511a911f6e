// Whether a process's use of memory, descriptors and threads stays level.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { median, megabytes } from '../../bench/process-usage.js';
import { tempFolder, writeTree } from '../support/files.js';

const PROBES = 100;
/** Megabytes. In 20 minutes, a leak of 160 bytes for each GPU process is past it. */
const MAX_LIVE_GROWTH = 1.5;
/** A sampler's buffer stays as large as its worst backlog needed, which is up to twice its ring. */
const MAX_BUFFER_GROWTH = 16;
const MAX_RESIDENT_GROWTH = 20;
/** Descriptors and threads come and go with devices. One that a trouble left behind each time would pass this. */
const MAX_COUNT_GROWTH = 3;

const least = (values) => Math.min(...values);

/** A check that compares the last quarter of some values with the second. The first is for warming up. */
export function growth(name, values, slack, summary = least) {
  const quarter = (number) => values.slice((values.length * (number - 1)) / 4, (values.length * number) / 4);
  const [early, late] = [2, 4].map((number) => summary(quarter(number)));
  const text = (value) => Number(value?.toFixed(2));
  return [`${name} ${text(early)} to ${text(late)}`, Number.isFinite(early) && late <= early + slack];
}

export class Usage {
  #file = join(writeTree({ memory: '' }), 'memory');
  #samples = [];

  /** Start the process with `env`. */
  constructor(milliseconds) {
    const addon = join(tempFolder(), 'allocated.node');
    const headers = join(dirname(process.execPath), '../include/node');
    execFileSync('cc', ['-shared', '-fPIC', `-I${headers}`, join(import.meta.dirname, 'allocated.c'), '-o', addon]);
    this.env = {
      NODE_OPTIONS: `--import=${import.meta.resolve('./memory-probe.js')}`,
      SOAK_MEMORY_PROBE: JSON.stringify({ addon, file: this.#file, period: Math.max(milliseconds / PROBES, 2000) }),
    };
  }

  sample({ child: { pid } }) {
    const count = (folder) => readdirSync(`/proc/${pid}/${folder}`).length;
    try {
      this.#samples.push({ resident: megabytes(pid), files: count('fd'), threads: count('task') });
    } catch {
      // It has ended, which its status tells.
    }
  }

  checks(name) {
    const probes = readFileSync(this.#file, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
    const column = (rows, key) => rows.map((row) => row[key]);
    const parts = [
      growth('heap MB', column(probes, 'heap'), MAX_LIVE_GROWTH),
      growth('native MB', column(probes, 'native'), MAX_LIVE_GROWTH),
      growth('buffer MB', column(probes, 'buffers'), MAX_BUFFER_GROWTH),
      growth('resident MB', column(this.#samples, 'resident'), MAX_RESIDENT_GROWTH, median),
      growth('descriptors', column(this.#samples, 'files'), MAX_COUNT_GROWTH),
      growth('threads', column(this.#samples, 'threads'), MAX_COUNT_GROWTH, median),
    ];
    const texts = parts.map(([text, holds]) => (holds ? text : `${text} (too much)`));
    return [[`${name}, second to last quarter: ${texts.join(', ')}`, parts.every(([, holds]) => holds)]];
  }
}
