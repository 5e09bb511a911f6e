// A stand-in machine with a device of every source, whose counters move.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { amdCard, metricsTable } from '../support/amd.js';
import { StandInNvml } from '../support/nvml.js';
import { AER_AT_ZERO, AT, NIC, smallServer } from '../support/pci-tree.js';

const HOT_PLUGGED = '0000:06:00.0';

export class Machine {
  nvml = new StandInNvml({ gpus: 4, processes: 20, churn: 2, busyProcesses: 5 });
  tree = smallServer();
  step = 0;

  constructor() {
    const files = (names) => Object.fromEntries(names.map((name) => [name, '0\n']));
    const both = (name) => ['rx', 'tx'].map((side) => `statistics/${side}_${name}`);
    this.tree
      .attach(AT.nic, 'net/ens1', 'class/net/ens1', files([...both('bytes'), ...both('errors')]))
      .attach(
        AT.nic,
        'infiniband/mlx5_0',
        'class/infiniband/mlx5_0',
        files(['port_rcv_data', 'port_xmit_data', 'symbol_error'].map((name) => `ports/1/counters/${name}`)),
      )
      .attach(AT.disk, 'nvme/nvme0/nvme0n1', 'block/nvme0n1', { stat: '0 0 0 0 0 0 0 0 0 0 0\n', size: '1000\n' });
    const table = metricsTable('1.5', { hotspot: 60, power: 400, gfx: 90, energy: 65536 });
    amdCard({ gpu_busy_percent: '90\n', gpu_metrics: table }, { address: '0000:83:00.0', sysfs: this.tree.sysfs });
  }

  /** Rewrites files in place and at one length, as a reader with an open descriptor needs. */
  advance() {
    const count = String(++this.step * 1e5).padStart(16);
    const write = (address, path, text) => writeFileSync(join(this.tree.folder(address), path), text, { flag: 'r+' });
    write(AT.nic, 'net/ens1/statistics/rx_bytes', `${count}\n`);
    write(AT.nic, 'infiniband/mlx5_0/ports/1/counters/port_rcv_data', `${count}\n`);
    write(AT.disk, 'nvme/nvme0/nvme0n1/stat', `${`${count} `.repeat(11)}\n`);
    const errors = this.step >> 6;
    this.tree.set(AT.gpu, { aer_dev_correctable: `RxErr ${errors}\nTOTAL_ERR_COR ${errors}\n` });
  }

  plug() {
    this.tree.add(HOT_PLUGGED, AT.upstream, { ...NIC, link: [4, 8], ...AER_AT_ZERO });
  }

  unplug() {
    this.tree.remove(HOT_PLUGGED);
  }
}
