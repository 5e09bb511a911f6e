// What capturing a range costs the application, and how fast `analyze` reads.

import { join } from 'node:path';
import { build } from '../test/functions/support.js';
import { nvtxHeaders } from '../test/support/annotations.js';
import { lanescope } from '../test/support/cli.js';
import { tempFolder } from '../test/support/files.js';
import { startProfile } from '../test/support/nsys.js';
import { playTables, readRecording, switchTable, writeRecording } from '../test/support/recordings.js';
import { commandCost } from './command-cost.js';
import { median } from './process-usage.js';

const ROUNDS = 5;
/** Within the burst that is kept whole, since a dropped range costs less. */
const CALLS = 150_000;
const PORTS = 25;
const RANGES_PER_BATCH = 1000;
const NAMES = 20;

const nanosecondsIn = ({ stdout }) => Number(/ns=([\d.]+)/.exec(stdout)?.[1]);

async function recordedCost(program) {
  const path = join(tempFolder(), 'ranges.arrows');
  const run = await lanescope(['record', '-s', 'net', '--interface', 'lo', '-o', path, '--', ...program]);
  const kept = (await readRecording(path)).batches.flatMap(({ ranges = [] }) => ranges).filter(({ isOpen }) => !isOpen);
  if (kept.length !== CALLS) throw new Error(`${kept.length} of ${CALLS} ranges were kept. ${run.stderr}`);
  return nanosecondsIn(run);
}

async function* captureFigures() {
  const { folder } = build('g++ -std=c++20 -O2 -isystem "$NVTX" "$SOURCE" -o push-pop -ldl', {
    env: { SOURCE: join(import.meta.dirname, 'annotations/push-pop.cpp'), NVTX: nvtxHeaders() },
  });
  const program = [join(folder, 'push-pop'), String(CALLS)];
  const [ours, theirs] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await recordedCost(program));
    theirs.push(nanosecondsIn(await startProfile(undefined, program).finished));
  }
  yield { name: 'A push and pop under record', value: median(ours), unit: 'ns', atMost: 200 };
  yield {
    name: '  over its cost under nsys',
    value: median(ours) / median(theirs),
    atMost: 0.2,
    note: `${median(theirs).toFixed(0)} ns`,
  };
}

/** 100 series at 1 kHz, and 5,000 ranges a second. They follow each other, so that every window is cut by several. */
function* playRun(seconds) {
  const table = switchTable({ ports: [...Array(PORTS).keys()], interval: 1e6 });
  const valueOf = ({ field }, window) =>
    field.kind === 'counter' ? window * 1_000_003 : Math.random() * (field.role === 'rate' ? 6e10 : 1);
  const length = 2e8 / RANGES_PER_BATCH;
  for (const batch of playTables([table], seconds, valueOf)) {
    const ranges = Array.from({ length: RANGES_PER_BATCH }, (_, index) => {
      const start = batch.time - 2e8 + index * length;
      return { name: `phase ${index % NAMES}`, domain: '', pid: 1, thread: 1, start, end: start + length * 0.9 };
    });
    yield { ...batch, ranges };
  }
}

async function analyzeCost(seconds) {
  const cost = await commandCost('analyze', await writeRecording(playRun(seconds)), '--json');
  const ranges = JSON.parse(cost.stdout).ranges.reduce((sum, { count }) => sum + count, 0);
  return { ...cost, ranges, millions: (seconds * 1000 * PORTS * 4) / 1e6 };
}

export default async function* () {
  yield* captureFigures();
  const [short, long] = [await analyzeCost(20), await analyzeCost(200)];
  const note = `${long.millions} million values, ${long.ranges} ranges`;
  yield { name: 'Analyze: speed', value: long.millions / long.seconds, unit: 'M values/s', atLeast: 5, note };
  yield { name: 'Analyze: peak memory', value: long.megabytes, unit: 'MB', atMost: 200 };
  yield { name: 'Analyze: time for ten times the input', value: long.seconds / short.seconds, unit: 'x', atMost: 12 };
}
