// topo, doctor and serve on a capture of an 8 x H100 server. Its files are plain ones, so no bus is read.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lanescope } from '../test/support/cli.js';
import { tempFolder, unpackCapture } from '../test/support/files.js';
import { startServe } from '../test/support/serve.js';
import { corePercent, median, megabytes } from './process-usage.js';

const RUNS = 5;
const SCRAPE_SECONDS = 15;

function moveToDomain(folder, domain) {
  for (const name of readdirSync(folder).filter((each) => each.startsWith('0000:'))) {
    moveToDomain(join(folder, name), domain);
    renameSync(join(folder, name), join(folder, name.replace('0000', domain)));
  }
}

/** The server ten times over, each copy in a PCI domain of its own. */
function tenfold() {
  const sysfs = join(unpackCapture('h100-server'), 'sys');
  const list = join(sysfs, 'bus/pci/devices');
  const [addresses, buses] = [readdirSync(list), readdirSync(join(sysfs, 'devices'))];
  for (let copy = 1; copy < 10; copy++) {
    const domain = `000${copy}`;
    const moved = (text) => text.replaceAll('0000:', `${domain}:`);
    for (const bus of buses) {
      execFileSync('cp', ['-al', bus, moved(bus)], { cwd: join(sysfs, 'devices') });
      moveToDomain(join(sysfs, 'devices', moved(bus)), domain);
    }
    for (const address of addresses) symlinkSync(moved(readlinkSync(join(list, address))), join(list, moved(address)));
  }
  return sysfs;
}

/** From the start of the process to its end. */
async function secondsOnce(args, sysfs, expected) {
  const began = performance.now();
  const { stdout } = await lanescope([...args, '--sysfs', sysfs]);
  const seconds = (performance.now() - began) / 1000;
  assert.match(stdout, expected);
  return seconds;
}

async function secondsOf(args, sysfs, expected) {
  const times = [];
  for (let run = 0; run < RUNS; run++) times.push(await secondsOnce(args, sysfs, expected));
  return median(times);
}

/** In turns, so that a change in the machine's load falls on both. */
async function* expectFigure(sysfs, file) {
  const [plain, checked] = [[], []];
  for (let run = 0; run < 2 * RUNS; run++) {
    plain.push(await secondsOnce(['doctor'], sysfs, /^Fit for a job: 0 errors/m));
    checked.push(await secondsOnce(['doctor', '--expect', file], sysfs, /^Fit for a job: 0 errors/m));
  }
  const [value, note] = [median(checked) / median(plain), `${median(checked).toFixed(2)} s`];
  yield { name: 'doctor --expect on 517 functions, against doctor', value, unit: 'x', atMost: 1.25, note };
}

async function serveFigures(name, args) {
  const serve = await startServe(args);
  const { lines } = await serve.scrapeUntil((scrape) => scrape.all('pcie_link_width_lanes').length === 102);
  await sleep(10_000);
  const scraper = setInterval(() => void serve.scrape(), SCRAPE_SECONDS * 1000);
  const value = await corePercent(serve.child.pid, 3 * SCRAPE_SECONDS + 1);
  clearInterval(scraper);
  const note = `${lines.length} series, scraped every ${SCRAPE_SECONDS} s`;
  const memory = megabytes(serve.child.pid);
  await serve.stop();
  return [
    { name: `${name} on 517 functions`, value, unit: '% of a core', atMost: 2, note },
    { name: `${name} on 517 functions, memory`, value: memory, unit: 'MB' },
  ];
}

export default async function* () {
  const capture = unpackCapture('h100-server');
  if (!capture) return;
  const [one, ten] = [join(capture, 'sys'), tenfold()];
  const outputs = { topo: [/ 8 GPUs/, / 80 GPUs/], doctor: [/ 16 devices/, / 160 devices/] };
  for (const [command, [small, large]] of Object.entries(outputs)) {
    const [short, long] = [await secondsOf([command], one, small), await secondsOf([command], ten, large)];
    yield { name: `${command} on 517 functions`, value: short, unit: 's', atMost: 1 };
    const note = `${long.toFixed(2)} s`;
    yield { name: `${command} on 5170 functions, against 517`, value: long / short, unit: 'x', atMost: 12, note };
  }
  const file = join(tempFolder(), 'node.expected');
  await lanescope(['doctor', '--sysfs', one, '--save-expected', file]);
  yield* expectFigure(one, file);
  const serves = [
    serveFigures('serve', ['--sysfs', one]),
    serveFigures('serve --expect', ['--sysfs', one, '--expect', file]),
  ];
  yield* (await Promise.all(serves)).flat();
}
