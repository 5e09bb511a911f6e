// `many-series.js COUNT`: the Prometheus sink with that many made-up series. Each message from the parent is a batch.

import createPrometheusSink from '../dist/exporters/prometheus/index.js';
import { batchOf, BYTES, samplesOf, tableOf } from '../test/support/made-up.js';

const FAMILIES = 50;
const fields = Array.from({ length: FAMILIES }, (_, index) => ({
  ...BYTES,
  name: `pcie_made_up_${index}_bytes_total`,
  labels: ['switch', 'port', 'direction'],
}));
const tables = Array.from({ length: Number(process.argv[2]) / FAMILIES }, (_, port) =>
  tableOf(fields, [{ switch: '0000:19:00.0', port: String(port), direction: 'receive' }]),
);

let url;
let total = 1e12;
const sink = await createPrometheusSink({ target: '127.0.0.1:0', log: (line) => ([url] = /http\S+/.exec(line)) });
process.on('disconnect', () => sink.close());
process.on('message', async () => {
  await sink.write(
    batchOf(
      tables,
      tables.map((table) => samplesOf(table, [fields.map(() => (total += 12345))])),
    ),
  );
  process.send(url);
});
