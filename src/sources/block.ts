import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Field } from '../model/field.js';
import { defineSeries, type Labels, type Link } from '../model/table.js';
import { type Disk, findDisks, namespaceOf } from '../pci/disks.js';
import { excludedAddresses, unlessExcluded } from '../pci/excluded.js';
import type { Source } from '../sampling/source.js';
import { isExcluded, type Options } from '../settings/options.js';
import { Absent } from '../support/errors.js';
import { counterFiles, type FileDevice } from './common/counter-files.js';

/** The kernel counts in these, whatever the disk's own sector size. */
const SECTOR = 512;
/** Bytes per second: PCIe 6.0 x16. */
const MAX_DISK_RATE = 128e9;

function fieldsOf(done: string, verb: string, where: string): Record<'bytes' | 'rate' | 'requests', Field> {
  const shared = { module: 'throughput', labels: ['disk', 'device'] } as const;
  return {
    bytes: {
      ...shared,
      name: `block_${done}_bytes_total`,
      kind: 'counter',
      unit: 'bytes',
      role: 'bytes',
      help: `Bytes ${done} ${where} the disk, counted as each request ends.`,
      aliases: { node_exporter: [`node_disk_${done}_bytes_total`] },
    },
    rate: {
      ...shared,
      name: `block_${done}_bytes_per_second`,
      kind: 'gauge',
      unit: 'bytes/s',
      role: 'rate',
      help: `Bytes per second ${done} ${where} the disk, over one sampling window.`,
    },
    requests: {
      ...shared,
      name: `block_${verb}s_total`,
      kind: 'counter',
      unit: 'count',
      hidden: true,
      help: `Requests to ${verb} that the disk has completed.`,
      aliases: { node_exporter: [`node_disk_${verb}s_completed_total`] },
    },
  };
}

/** Directions are the host's, as for a network interface. `word` is that of requests in `stat`; sectors are two on. */
const SIDES = [
  { direction: 'receive', title: 'Read', word: 0, fields: fieldsOf('read', 'read', 'from') },
  { direction: 'transmit', title: 'Write', word: 4, fields: fieldsOf('written', 'write', 'to') },
] as const;

function describe({ name, folder, address }: Disk): FileDevice {
  const labels: Labels = { disk: name, ...(address && { device: address }) };
  const subject = address ? `${namespaceOf(name)} (${address})` : name;
  const path = join(folder, 'stat');
  const link: Link = { kind: 'disk', device: address ?? name, port: name };
  const values = SIDES.flatMap(({ direction, title, word, fields }) => [
    {
      path,
      word: word + 2,
      scale: SECTOR,
      ceiling: MAX_DISK_RATE,
      series: { ...defineSeries(fields.bytes, labels, subject, `${title} bytes`, direction), link },
      rate: { ...defineSeries(fields.rate, labels, subject, title, direction), link },
    },
    {
      path,
      word,
      ceiling: MAX_DISK_RATE / SECTOR,
      series: defineSeries(fields.requests, labels, subject, `${title} requests`, direction),
    },
  ]);
  return { device: address ?? name, name, title: 'Disks', values };
}

function find(options: Options): FileDevice[] {
  const excluded = excludedAddresses(options);
  return findDisks(options.sysfs)
    .filter(({ name, address = '' }) => !excluded.has(address) && !isExcluded(options, name, namespaceOf(name)))
    .filter(({ folder }) => existsSync(join(folder, 'stat')))
    .map(describe);
}

const block: Source = {
  fields: SIDES.flatMap(({ fields }) => Object.values(fields)),
  discover(options) {
    const devices = find(options);
    if (devices.length === 0) throw new Absent(`No disk in ${options.sysfs}${unlessExcluded(options)}.`);
    return counterFiles(devices, () => find(options), options);
  },
};
export default block;
