import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Field } from '../model/field.js';
import { defineSeries, DIRECTIONS, type Labels, type Link } from '../model/table.js';
import { entriesOf, pciAddressOf } from '../pci/sysfs.js';
import type { Source } from '../sampling/source.js';
import type { Options } from '../settings/options.js';
import { Absent, UsageError } from '../support/errors.js';
import { listed } from '../support/text.js';
import { counterFiles, type FileDevice } from './common/counter-files.js';
import { DIRECTION_TITLES, listTrafficFields, trafficFields, trafficSeries } from './common/traffic.js';

const TRAFFIC = trafficFields('net', ['interface', 'device'], {
  receive: 'received by the interface',
  transmit: 'transmitted by the interface',
});
const counter = { kind: 'counter', unit: 'count', labels: ['interface', 'device', 'direction'] } as const;
const PACKETS: Field = {
  ...counter,
  name: 'net_packets_total',
  module: 'throughput',
  hidden: true,
  help: 'Packets through the interface.',
};
const ERRORS: Field = {
  ...counter,
  name: 'net_errors_total',
  module: 'error',
  role: 'errors',
  help: 'Packets that the interface could not receive or transmit intact.',
};
const DROPS: Field = {
  ...counter,
  name: 'net_dropped_packets_total',
  module: 'error',
  hidden: true,
  help: 'Packets dropped, for lack of room or of a protocol to take them.',
};

const folderOf = (sysfs: string, name = ''): string => join(sysfs, 'class/net', name);

function interfacesIn(sysfs: string): string[] {
  return entriesOf(folderOf(sysfs)).filter((name) => existsSync(join(folderOf(sysfs, name), 'statistics')));
}

/** Letter case counts only where two interfaces differ by nothing else. */
function matching(present: readonly string[], name: string): string[] {
  return present.includes(name) ? [name] : present.filter((each) => each.toLowerCase() === name.toLowerCase());
}

function describe(sysfs: string, name: string): FileDevice {
  const address = pciAddressOf(sysfs, folderOf(sysfs, name));
  const labels: Labels = { interface: name, ...(address && { device: address }) };
  const subject = address ? `${name} (${address})` : name;
  const link: Link = { kind: 'network', device: address ?? name, port: name };
  const values = DIRECTIONS.flatMap((direction) => {
    const file = (what: string): string =>
      join(folderOf(sysfs, name), 'statistics', `${direction === 'receive' ? 'rx' : 'tx'}_${what}`);
    const count = (field: Field, what: string, slow: boolean): FileDevice['values'][number] => {
      const title = `${DIRECTION_TITLES[direction]} ${what}`;
      return {
        path: file(what),
        slow,
        series: defineSeries(field, { ...labels, direction }, subject, title, direction),
      };
    };
    return [
      { path: file('bytes'), ...trafficSeries(TRAFFIC, direction, labels, subject, link) },
      count(PACKETS, 'packets', false),
      count(ERRORS, 'errors', true),
      count(DROPS, 'dropped', true),
    ];
  });
  return { device: address ?? name, title: 'Network', values };
}

function find({ sysfs, interfaces }: Options): FileDevice[] {
  const present = interfacesIn(sysfs);
  const chosen =
    interfaces === 'all'
      ? present
      : (interfaces?.flatMap((name) => matching(present, name)) ??
        present.filter((name) => existsSync(join(folderOf(sysfs, name), 'device'))));
  return [...new Set(chosen)].map((name) => describe(sysfs, name));
}

const net: Source = {
  fields: [...listTrafficFields(TRAFFIC), PACKETS, ERRORS, DROPS],
  isImpliedBy: (options) => options.interfaces !== undefined,
  discover(options) {
    const present = interfacesIn(options.sysfs);
    const named = typeof options.interfaces === 'object' ? options.interfaces : [];
    const unknown = named.find((name) => matching(present, name).length === 0);
    if (unknown !== undefined) {
      throw new UsageError(`Unknown interface "${unknown}". This machine has: ${listed(present) || 'none'}.`);
    }
    const devices = find(options);
    if (devices.length === 0) throw new Absent('No physical network interface. Choose others with --interface.');
    return counterFiles(devices, () => find(options), options);
  },
};
export default net;
