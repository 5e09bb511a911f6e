import assert from 'node:assert/strict';
import { isRate } from '../../../dist/exporters/common/live-metrics.js';
import { CONVENTIONS } from '../../../dist/exporters/otlp/conventions.js';
import { identify } from '../../../dist/exporters/otlp/naming.js';
import { allFields } from '../../support/deploy.js';

describe('OTLP names', () => {
  let fields;
  const named = (name, labels = {}) => identify({ series: { field: fields.get(name), labels }, simulated: false });
  before(async () => {
    const all = await allFields();
    fields = new Map(all.filter((field) => !isRate(field)).map((field) => [field.name, field]));
  });

  it('moves the unit out of the name', () => {
    for (const [field, expected] of Object.entries({
      pcie_switch_port_receive_bytes_total: 'pcie.switch.port.receive By',
      pcie_switch_port_errors_total: 'pcie.switch.port.errors ',
      pcie_switch_observed_seconds_total: 'pcie.switch.observed s',
      pcie_switch_observed_ratio: 'pcie.switch.observed.ratio 1',
      pcie_link_speed_transfers_per_second: 'pcie.link.speed.transfers {transfer}/s',
    })) {
      assert.equal(`${named(field).name} ${named(field).unit}`, expected);
    }
  });

  it('gives no two fields one name, outside the conventions', () => {
    const names = [...fields.keys()].map((name) => named(name).name).filter((name) => !name.startsWith('hw.'));
    assert.deepEqual(
      names.filter((name, index) => names.indexOf(name) !== index),
      [],
    );
  });

  it('maps only fields that exist, each with a hw.id, and with one unit and kind for a name', () => {
    const shapes = new Map();
    for (const fieldName of Object.keys(CONVENTIONS)) {
      const { labels, kind } = fields.get(fieldName) ?? assert.fail(`no field ${fieldName}`);
      const { name, unit, attributes } = named(fieldName, Object.fromEntries(labels.map((label) => [label, label])));
      assert.match(attributes['hw.id'], /^(device|switch|interface)/, fieldName);
      assert.equal(shapes.get(name) ?? unit + kind, unit + kind, name);
      shapes.set(name, unit + kind);
    }
  });

  it('follows the hardware conventions', () => {
    for (const [field, labels, name, unit, more] of [
      ['gpu_power_watts', {}, 'hw.power', 'W', {}],
      ['gpu_energy_joules_total', {}, 'hw.energy', 'J', {}],
      ['gpu_utilization_ratio', {}, 'hw.gpu.utilization', '1', { 'hw.gpu.task': 'general' }],
      ['gpu_decoder_utilization_ratio', {}, 'hw.gpu.utilization', '1', { 'hw.gpu.task': 'decoder' }],
      ['gpu_pcie_transmit_bytes_total', {}, 'hw.gpu.io', 'By', { 'network.io.direction': 'transmit' }],
      ['gpu_ecc_errors_total', { severity: 'corrected' }, 'hw.errors', '{error}', { 'error.type': 'corrected' }],
      [
        'gpu_temperature_celsius',
        { sensor: 'memory' },
        'hw.temperature',
        'Cel',
        { 'hw.id': 'd/memory', 'hw.type': 'temperature', 'hw.parent': 'd', 'hw.sensor_location': 'memory' },
      ],
    ]) {
      const actual = named(field, { device: 'd', ...labels });
      const attributes = { device: 'd', ...labels, 'hw.id': 'd', 'hw.type': 'gpu', ...more };
      assert.deepEqual([actual.name, actual.unit, actual.attributes], [name, unit, attributes]);
    }
  });

  it('calls only a physical interface hardware', () => {
    assert.equal(named('net_receive_bytes_total', { interface: 'eth0', device: 'd' }).name, 'hw.network.io');
    assert.equal(named('net_receive_bytes_total', { interface: 'lo' }).name, 'net.receive');
  });
});
