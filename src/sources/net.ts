import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Field } from '../model/field.js';
import { defineSeries, DIRECTIONS, type Labels, type Link } from '../model/table.js';
import { readTexts } from '../native/read-files.js';
import { excludedAddresses, unlessExcluded } from '../pci/excluded.js';
import { driverOf, entriesOf, pciAddressOf } from '../pci/sysfs.js';
import type { Source } from '../sampling/source.js';
import { isExcluded, type Options } from '../settings/options.js';
import { Absent, UsageError } from '../support/errors.js';
import { listed } from '../support/text.js';
import { SECOND } from '../support/time.js';
import { counterFiles, type FileDevice } from './common/counter-files.js';
import { Probe } from './common/probe.js';
import { Refusals } from './common/refusals.js';
import {
  DIRECTION_TITLES,
  listTrafficFields,
  MAX_PORT_BYTES,
  MAX_PORT_PACKETS,
  trafficFields,
  trafficSeries,
} from './common/traffic.js';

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

/** Their speed is made up, or is that of a port which they share, and the kernel does their counting. */
const PARAVIRTUAL_DRIVERS = new Set(['virtio_net', 'vmxnet3', 'hv_netvsc', 'vif']);
/** Drivers whose device hands over its counters on a timer, with the usual period. */
const REFRESH_PERIODS = new Map([['bnxt_en', SECOND]]);
/** A virtual interface is as fast as memory, on all cores at once. */
const VIRTUAL_SPEEDUP = 10;

interface Interface {
  readonly name: string;
  readonly folder: string;
  readonly address: string | undefined;
  readonly driver: string | undefined;
  readonly isWired: boolean;
}

const folderOf = (sysfs: string, name = ''): string => join(sysfs, 'class/net', name);

function interfacesIn(sysfs: string): string[] {
  return entriesOf(folderOf(sysfs)).filter((name) => existsSync(join(folderOf(sysfs, name), 'statistics')));
}

/** Letter case counts only where two interfaces differ by nothing else. */
function matching(present: readonly string[], name: string): string[] {
  return present.includes(name) ? [name] : present.filter((each) => each.toLowerCase() === name.toLowerCase());
}

function describe({ name, folder, address, driver = '', isWired }: Interface, capacity?: number): FileDevice {
  const labels: Labels = { interface: name, ...(address && { device: address }) };
  const subject = address ? `${name} (${address})` : name;
  const link: Link = { kind: 'network', device: address ?? name, port: name, ...(capacity && { capacity }) };
  const speedup = isWired ? 1 : VIRTUAL_SPEEDUP;
  const values = DIRECTIONS.flatMap((direction) => {
    const file = (what: string): string =>
      join(folder, 'statistics', `${direction === 'receive' ? 'rx' : 'tx'}_${what}`);
    const count = (field: Field, what: string, slow: boolean): FileDevice['values'][number] => {
      const title = `${DIRECTION_TITLES[direction]} ${what}`;
      const series = { ...defineSeries(field, { ...labels, direction }, subject, title, direction), link };
      return { path: file(what), slow, ceiling: MAX_PORT_PACKETS * speedup, series };
    };
    const bytes = trafficSeries(TRAFFIC, direction, labels, subject, link);
    return [
      { path: file('bytes'), ceiling: MAX_PORT_BYTES * speedup, ...bytes },
      count(PACKETS, 'packets', false),
      count(ERRORS, 'errors', true),
      count(DROPS, 'dropped', true),
    ];
  });
  const period = REFRESH_PERIODS.get(driver);
  // Without a capacity, no step is too large, and only their regularity can give them away.
  const refresh = period !== undefined || (isWired && capacity === undefined) ? { period } : undefined;
  return { device: address ?? name, name, title: 'Network', values, refresh };
}

function choose(options: Options): Interface[] {
  const { sysfs, interfaces } = options;
  const present = interfacesIn(sysfs);
  const hasDevice = (name: string): boolean => existsSync(join(folderOf(sysfs, name), 'device'));
  const chosen =
    interfaces === 'all'
      ? present
      : (interfaces?.flatMap((name) => matching(present, name)) ?? present.filter(hasDevice));
  const excluded = excludedAddresses(options);
  return [...new Set(chosen)].flatMap((name) => {
    const folder = folderOf(sysfs, name);
    const address = pciAddressOf(sysfs, folder);
    if (isExcluded(options, name) || excluded.has(address ?? '')) return [];
    const driver = driverOf(join(folder, 'device'));
    return { name, folder, address, driver, isWired: hasDevice(name) && !PARAVIRTUAL_DRIVERS.has(driver ?? '') };
  });
}

/** Finds the chosen interfaces, each with the capacity that its `speed` gives it now. */
class Interfaces {
  private readonly refusals = new Refusals();
  private readonly probe = new Probe();
  private speeds = new Map<string, number>();

  constructor(private readonly options: Options) {}

  async find(): Promise<FileDevice[]> {
    const chosen = choose(this.options);
    // `speed` takes the lock of all networking, which a driver can hold for long.
    await this.probe.run(() => this.readSpeeds(chosen.filter(({ isWired }) => isWired)));
    return chosen.map((each) => {
      // In Mb/s. An unknown speed is -1, or all ones in 16 or 32 bits.
      const speed = this.speeds.get(each.name) ?? NaN;
      const capacity = (speed * 1e6) / 8;
      return describe(each, speed > 0 && speed !== 0xffff && capacity <= MAX_PORT_BYTES ? capacity : undefined);
    });
  }

  /** An interface refuses its speed while it is switched off, and some always do. */
  private async readSpeeds(wired: readonly Interface[]): Promise<void> {
    const states = await readTexts(wired.map(({ folder }) => join(folder, 'operstate')));
    const texts = await this.refusals.readTexts(
      wired.map(({ name, folder }, index) => ({ name, paths: [join(folder, 'speed')], condition: states[index] })),
    );
    this.speeds = new Map(wired.map(({ name }, index) => [name, Number(texts[index][0])]));
  }
}

const net: Source = {
  fields: [...listTrafficFields(TRAFFIC), PACKETS, ERRORS, DROPS],
  isImpliedBy: (options) => options.interfaces !== undefined,
  async discover(options) {
    const present = interfacesIn(options.sysfs);
    const named = typeof options.interfaces === 'object' ? options.interfaces : [];
    const unknown = named.find((name) => matching(present, name).length === 0);
    if (unknown !== undefined) {
      throw new UsageError(`Unknown interface "${unknown}". This machine has: ${listed(present) || 'none'}.`);
    }
    const interfaces = new Interfaces(options);
    const devices = await interfaces.find();
    if (devices.length === 0) {
      throw new Absent(`No physical network interface${unlessExcluded(options)}. Choose others with --interface.`);
    }
    return counterFiles(devices, () => interfaces.find(), options);
  },
};
export default net;
