import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findDisks } from '../../dist/src/pci/disks.js';
import { sample } from '../support/batches.js';
import { assertNear } from '../support/cli.js';
import { writeTree } from '../support/files.js';
import { AT, smallServer } from '../support/pci-tree.js';

/** In place and at the same length, because the sampler keeps the file open. */
const overwrite = (path, text) => writeFileSync(path, text, { flag: 'r+' });
const areaOf = (windows) => windows.reduce((sum, { start, end, value }) => sum + (value * (end - start)) / 1e9, 0);
const stat = (read, written) => `     11 0 ${read} 5      22 0 ${written} 7 0 9 12 0 0 0 0 0 0\n`;
const devicesOf = (run, source) =>
  run.batches.at(-1).tables.flatMap((table) => (table.source === source ? table.device : []));

describe('the block source', () => {
  it("counts sectors as 512 bytes, under the controller's address", async () => {
    const { sysfs } = smallServer().attach(AT.disk, 'nvme/nvme0/nvme0n1', 'block/nvme0n1', { stat: stat(1000, 3000) });
    const disk = { disk: 'nvme0n1', device: AT.disk };
    const run = await sample({ source: 'block', sysfs, allFields: true }, (sofar) => {
      if (sofar.measured('block_read_bytes_per_second').length > 0)
        overwrite(join(sysfs, 'block/nvme0n1/stat'), stat(5000, 3000));
      return sofar.last('block_read_bytes_total', disk) === 5000 * 512;
    });
    const names = ['block_written_bytes_total', 'block_reads_total', 'block_writes_total'];
    assert.deepEqual(
      names.map((name) => run.last(name, disk)),
      [3000 * 512, 11, 22],
    );
    assertNear(areaOf(run.measured('block_read_bytes_per_second')), 4000 * 512, 1e-6);
  });

  it('counts no byte twice: no loop device, volume, or namespace beside its paths', () => {
    const tree = smallServer().attach(AT.disk, 'nvme/nvme2/nvme0c2n1', 'block/nvme0c2n1', { stat: '' });
    writeTree({ 'block/loop0/stat': '', 'block/dm-0/stat': '', 'block/nvme0n1/device/model': '' }, tree.sysfs);
    tree.link('block/nvme1n1/device/nvme1', tree.folder(AT.nic));
    assert.deepEqual(
      findDisks(tree.sysfs).map(({ name, address }) => [name, address]),
      [
        ['nvme0c2n1', AT.disk],
        ['nvme1n1', AT.nic],
      ],
    );
  });

  it("agrees with the kernel's diskstats on this machine's disk", async function () {
    const { name } = findDisks('/sys').at(0) ?? this.skip();
    const written = () =>
      readFileSync('/proc/diskstats', 'utf8')
        .split('\n')
        .map((line) => line.trim().split(/\s+/))
        .find((words) => words[2] === name)[9] * 512;
    const before = written();
    const run = await sample({ source: 'block' }, (sofar) => sofar.measured('block_written_bytes_total').length > 0);
    const ours = run.last('block_written_bytes_total', { disk: name });
    assert.ok(ours >= before && ours <= written(), `${ours} is not from ${before} to ${written()}`);
  });
});

describe('the infiniband source', () => {
  const counters = (files, folder = 'counters') =>
    Object.fromEntries(Object.entries(files).map(([name, value]) => [`ports/1/${folder}/${name}`, `${value}\n`]));
  const withAdapter = (files, tree = smallServer(), name = 'mlx5_0', address = AT.nic) =>
    tree.attach(address, `infiniband/${name}`, `class/infiniband/${name}`, files);
  const RATE = 'infiniband_receive_bytes_per_second';
  const port = { adapter: 'mlx5_0', port: 1, device: AT.nic };

  it('counts data in words of four bytes, exactly, and errors by type', async () => {
    const { sysfs } = withAdapter(
      counters({ port_rcv_data: 1000, port_xmit_data: 2n ** 60n + 1n, symbol_error: 1, link_downed: 'odd' }),
    );
    const folder = join(sysfs, 'class/infiniband/mlx5_0/ports/1/counters');
    const run = await sample({ source: 'infiniband', sysfs }, (sofar) => {
      if (sofar.last('infiniband_errors_total', { type: 'symbol' }) && sofar.measured(RATE).length > 0) {
        overwrite(join(folder, 'port_rcv_data'), '9000');
        overwrite(join(folder, 'symbol_error'), '4');
      }
      return sofar.events.length > 0;
    });
    assert.equal(run.last('infiniband_receive_bytes_total', port), 36_000);
    assert.equal(run.windows('infiniband_transmit_bytes_total', port).at(-1).total, 2n ** 62n + 4n);
    assertNear(areaOf(run.measured(RATE, port)), 32_000, 1e-6);
    assert.equal(run.last('infiniband_errors_total', { type: 'link_down' }), undefined);
    assert.match(run.events[0].message, /mlx5_0 port 1 \(0000:04:00.0\): errors began \(Symbol \+3\)/);
  });

  it('prefers the 64-bit counters of older drivers, and reads no counters of ports that have none', async () => {
    const tree = withAdapter({
      ...counters({ port_rcv_data: 2 ** 32 - 1 }),
      ...counters({ port_rcv_data_64: 2 ** 40 }, 'counters_ext'),
    });
    withAdapter(counters({ port_rcv_data: 'N/A (no PMA)' }), tree, 'mlx5_1', AT.gpu);
    const run = await sample({ source: 'infiniband', sysfs: tree.sysfs }, (sofar) =>
      sofar.last('infiniband_receive_bytes_total'),
    );
    assert.equal(run.last('infiniband_receive_bytes_total', port), 2 ** 42);
    assert.deepEqual(devicesOf(run, 'infiniband'), [AT.nic]);
    assert.deepEqual(
      run.events.map(({ message }) => message),
      ['Unsupported on mlx5_1 port 1, and left alone: port_rcv_data (N/A)'],
    );
  });

  it('is an error when named on a machine without it, as block is', async () => {
    const { sysfs } = smallServer();
    await assert.rejects(sample({ source: 'infiniband', sysfs }, 1), /No InfiniBand or RDMA port/);
    await assert.rejects(sample({ source: 'block', sysfs }, 1), /No disk/);
  });
});
