import assert from 'node:assert/strict';
import { linkCapacity } from '../../../dist/src/pci/link.js';
import { sample } from '../../support/batches.js';
import { assertNear } from '../../support/cli.js';

const CHIP_0 = '5100:01:00.0';
const CHIP_1 = '5101:01:00.0';
const RATE = 'pcie_switch_port_receive_bytes_per_second';
const ERRORS = 'pcie_switch_port_errors_total';
const GEN6_X16 = linkCapacity(6, 16);
const play = (scenario, options, until) => sample({ source: 'h3p', scenario, ...options }, until);
const hasEvent = (kind) => (run) => run.events.some((event) => event.kind === kind);

describe('the h3p source, on the simulator', () => {
  for (const interval of [1, 10, 250]) {
    it(`gives line rate and a quiet port's rate at -t ${interval}`, async () => {
      const run = await play('steady', { device: 0, interval }, 1.2);
      assertNear(run.mean(RATE, { port: 0 }), GEN6_X16, 0.01);
      assertNear(run.mean(RATE, { port: 112 }), 1e6, 0.01);
    });
  }

  it('has totals that match the rates, and packets only when asked', async () => {
    const run = await play('steady', { device: 0, port: 32, allFields: true }, 0.6);
    const totals = run.windows('pcie_switch_port_receive_bytes_total').map(({ value }) => value);
    // A window in which the sweep was held up has no rate, and still adds its bytes.
    const rated = run.windows(RATE).flatMap(({ start, end, value }, at) => {
      const bytes = totals[at] - (at > 0 ? totals[at - 1] : 0);
      return value === undefined || Number.isNaN(bytes) ? [] : { bytes, rate: value, seconds: (end - start) / 1e9 };
    });
    const sum = (key) => rated.reduce((total, window) => total + window[key], 0);
    for (const { bytes, rate, seconds } of rated) assertNear(bytes, rate * seconds, 1e-6);
    assertNear(sum('bytes') / sum('seconds'), 10e9, 0.01);
    const seconds = run.windows(RATE).reduce((total, { start, end }) => total + (end - start) / 1e9, 0);
    const covered = seconds - run.last('pcie_switch_uncovered_seconds_total');
    const counted = totals.at(-1) / 10e9;
    assert.ok(counted >= covered * 0.99 && counted <= seconds * 1.01, `${counted} s of ${covered} to ${seconds}`);
    assertNear(run.last('pcie_switch_port_packets_total', { direction: 'receive' }), totals.at(-1) / 276, 0.001);
    assert.deepEqual((await play('steady', {}, 0.1)).windows('pcie_switch_port_packets_total'), []);
  });

  it('tells writes, read requests and read data apart, with their packet sizes', async () => {
    const run = await play('noisy', { device: 0, port: 16, module: ['throughput', 'tlp'] }, 0.8);
    const [receive, transmit] = ['receive', 'transmit'].map((direction) => {
      const total = (name) => run.last(`pcie_switch_port_${name}_total`, { direction });
      const bytes = run.last(`pcie_switch_port_${direction}_bytes_total`);
      return { bytes, writes: total('write_bytes'), requests: total('read_requests'), data: total('read_data_bytes') };
    });
    assertNear(receive.writes + receive.requests * 24, receive.bytes, 1e-4);
    assert.ok(receive.writes > receive.bytes / 2 && receive.requests > 0 && receive.data === 0);
    assert.deepEqual(transmit, { bytes: transmit.bytes, writes: 0, requests: 0, data: transmit.bytes });
    assertNear(run.mean('pcie_switch_port_packet_size_bytes', { direction: 'transmit' }), 276, 1e-3);
  });

  it('keeps sampling while the event loop is blocked', async () => {
    let blocked;
    const run = await play('steady', { device: 0, port: 32 }, () => {
      const from = Number(process.hrtime.bigint());
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
      return (blocked = [from, Number(process.hrtime.bigint())]);
    });
    const during = run.windows(RATE).filter(({ end }) => end > blocked[0] && end < blocked[1]);
    assert.ok(during.length > 10, `${during.length} windows`);
    assert.equal(run.last('lanescope_source_dropped_frames_total'), 0);
  });

  it('counts 600 receiver errors in an 8-bit register, and marks the burst and the slower link', async () => {
    const run = await play('errors', { port: 16, interval: 1000 }, hasEvent('link-change'));
    const totals = ['bad_tlp', 'bad_dllp', 'receiver', 'recovery'].map((type) => run.last(ERRORS, { type }));
    assert.deepEqual(totals, [100, 50, 600, 4]);
    assert.ok(hasEvent('error-burst')(run));
    assert.match(run.events.find(({ kind }) => kind === 'link-change').message, /Port 16.*Gen5 x16 to Gen3 x8/);
  });

  it('leaves a gap for a lost chip, with no spike, while the other goes on', async () => {
    const run = await play('lost', { port: 32 }, (so) => hasEvent('restored')(so) && so.last(RATE, { switch: CHIP_1 }));
    const [lost, back] = ['lost', 'restored'].map((kind) => run.events.find((event) => event.kind === kind).time);
    const between = (chip) => run.measured(RATE, { switch: chip }).filter(({ end }) => end > lost && end < back);
    assert.deepEqual(between(CHIP_1), []);
    assert.ok(between(CHIP_0).length > 0);
    assertNear(run.mean(RATE, { switch: CHIP_1 }), 10e9, 0.01);
    assert.ok(run.windows('lanescope_source_up', { device: CHIP_1 }).some(({ value }) => value === 0));
    assert.deepEqual(
      new Set(run.measured('pcie_switch_temperature_celsius', { switch: CHIP_1 }).map(({ value }) => value)),
      new Set([56.5]),
    );
  });

  it('says of every table and event that it is simulated', async () => {
    const run = await play('errors', {}, hasEvent('error-burst'));
    assert.ok(run.batches.at(-1).tables.every(({ source, simulated }) => simulated === (source === 'h3p')));
    assert.ok(run.events.every(({ message }) => /simulated/i.test(message)));
  });
});
