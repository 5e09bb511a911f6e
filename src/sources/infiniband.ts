import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Field } from '../model/field.js';
import { defineSeries, type Direction, DIRECTIONS, type Labels, type Link } from '../model/table.js';
import { readTexts } from '../native/read-files.js';
import { entriesOf, pciAddressOf } from '../pci/sysfs.js';
import type { Source } from '../sampling/source.js';
import { Absent } from '../support/errors.js';
import { capitalized } from '../support/text.js';
import { counterFiles, type FileDevice, type FileValue } from './common/counter-files.js';
import { DIRECTION_TITLES, listTrafficFields, trafficFields, trafficSeries } from './common/traffic.js';

/** The data counters count words of four bytes, whatever the number of lanes. */
const WORD = 4;
const PORT = ['adapter', 'port', 'device'];

const plain = trafficFields(
  'infiniband',
  PORT,
  { receive: 'received by the port', transmit: 'transmitted by the port' },
  'Includes RDMA over Ethernet, which the counters of network interfaces leave out.',
);
const withAlias = (direction: Direction, done: string): (typeof plain)[Direction] => ({
  ...plain[direction],
  bytes: { ...plain[direction].bytes, aliases: { node_exporter: [`node_infiniband_port_data_${done}_bytes_total`] } },
});
const TRAFFIC = { receive: withAlias('receive', 'received'), transmit: withAlias('transmit', 'transmitted') };

const counter = { kind: 'counter', unit: 'count' } as const;
const PACKETS: Field = {
  ...counter,
  name: 'infiniband_packets_total',
  module: 'throughput',
  hidden: true,
  labels: [...PORT, 'direction'],
  help: 'Packets through the port.',
};
const WAIT: Field = {
  ...counter,
  name: 'infiniband_transmit_wait_ticks_total',
  module: 'throughput',
  hidden: true,
  labels: PORT,
  help: "Ticks of the adapter's clock in which the port had data to send but could not: a sign of congestion.",
  aliases: { node_exporter: ['node_infiniband_port_transmit_wait_total'] },
};
const ERRORS: Field = {
  ...counter,
  name: 'infiniband_errors_total',
  module: 'error',
  role: 'errors',
  labels: [...PORT, 'type'],
  help: 'Errors of the port. Its registers have 4 to 16 bits and stop at their top, so these are lower bounds.',
};

/** Types, by the file that counts them. */
const ERROR_TYPES = {
  symbol_error: 'symbol',
  link_error_recovery: 'link_recovery',
  link_downed: 'link_down',
  local_link_integrity_errors: 'link_integrity',
  excessive_buffer_overrun_errors: 'buffer_overrun',
  port_rcv_errors: 'receive',
  port_rcv_remote_physical_errors: 'remote_physical',
  port_rcv_switch_relay_errors: 'switch_relay',
  port_rcv_constraint_errors: 'receive_constraint',
  port_xmit_constraint_errors: 'transmit_constraint',
  port_xmit_discards: 'transmit_discard',
  VL15_dropped: 'management_dropped',
};

function describe(folder: string, adapter: string, port: string, address: string | undefined): FileDevice {
  const labels: Labels = { adapter, port, ...(address && { device: address }) };
  const subject = `${adapter} port ${port}${address ? ` (${address})` : ''}`;
  // Older vendor drivers keep 32 bits in counters, which fill within seconds, and the full count beside them.
  const widest = (name: string): string =>
    [join(folder, 'counters_ext', `${name}_64`)].find(existsSync) ?? join(folder, 'counters', name);
  const slow = (name: string, field: Field, title: string, more?: Labels, direction?: Direction): FileValue => ({
    path: widest(name),
    slow: true,
    series: defineSeries(field, { ...labels, ...more }, subject, title, direction),
  });
  const link: Link = { kind: 'rdma', device: address ?? adapter, port };
  const traffic = DIRECTIONS.flatMap((direction) => {
    const prefix = direction === 'receive' ? 'port_rcv' : 'port_xmit';
    return [
      { path: widest(`${prefix}_data`), scale: WORD, ...trafficSeries(TRAFFIC, direction, labels, subject, link) },
      slow(`${prefix}_packets`, PACKETS, `${DIRECTION_TITLES[direction]} packets`, { direction }, direction),
    ];
  });
  const errors = Object.entries(ERROR_TYPES).map(([name, type]) => slow(name, ERRORS, capitalized(type), { type }));
  const values = [...traffic, slow('port_xmit_wait', WAIT, 'Transmit wait'), ...errors];
  return { device: address ?? adapter, title: 'InfiniBand', values: values.filter(({ path }) => existsSync(path)) };
}

async function find(sysfs: string): Promise<FileDevice[]> {
  const list = join(sysfs, 'class/infiniband');
  const ports = entriesOf(list).flatMap((adapter) => {
    const folder = join(list, adapter);
    const address = pciAddressOf(sysfs, folder) ?? pciAddressOf(sysfs, join(folder, 'device'));
    return entriesOf(join(folder, 'ports'))
      .map((port) => describe(join(folder, 'ports', port), adapter, port, address))
      .filter(({ values }) => values.length > 0);
  });
  // A port without a performance agent, such as a virtual function's, says "N/A (no PMA)" in every file.
  const ends = await readTexts(ports.flatMap(({ values }) => [values[0].path, values[values.length - 1].path]));
  return ports.filter((_, index) => !ends.slice(index * 2, index * 2 + 2).every((text) => text?.startsWith('N/A')));
}

const infiniband: Source = {
  fields: [...listTrafficFields(TRAFFIC), PACKETS, WAIT, ERRORS],
  async discover(options) {
    const devices = await find(options.sysfs);
    if (devices.length === 0) throw new Absent(`No InfiniBand or RDMA port with counters in ${options.sysfs}.`);
    return counterFiles(devices, () => find(options.sysfs), options);
  },
};
export default infiniband;
