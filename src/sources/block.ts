import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Field } from '../model/field.js';
import { defineSeries, type Labels, type Link } from '../model/table.js';
import { type Disk, findDisks, namespaceOf } from '../pci/disks.js';
import type { Source } from '../sampling/source.js';
import { Absent } from '../support/errors.js';
import { counterFiles, type FileDevice } from './common/counter-files.js';

/** The kernel counts in these, whatever the disk's own sector size. */
const SECTOR = 512;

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
      series: { ...defineSeries(fields.bytes, labels, subject, `${title} bytes`, direction), link },
      rate: { ...defineSeries(fields.rate, labels, subject, title, direction), link },
    },
    { path, word, series: defineSeries(fields.requests, labels, subject, `${title} requests`, direction) },
  ]);
  return { device: address ?? name, title: 'Disks', values };
}

const block: Source = {
  fields: SIDES.flatMap(({ fields }) => Object.values(fields)),
  discover(options) {
    const find = (): FileDevice[] =>
      findDisks(options.sysfs)
        .filter(({ folder }) => existsSync(join(folder, 'stat')))
        .map(describe);
    const devices = find();
    if (devices.length === 0) throw new Absent(`No disk in ${options.sysfs}.`);
    return counterFiles(devices, find, options);
  },
};
export default block;
