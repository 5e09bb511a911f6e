// Samples a simulated switch for two seconds, and prints the highest rate of each port.
//   node examples/peak-rates.js

import { openSession } from 'lanescope';

const session = await openSession({ simulate: true, source: 'h3p', device: 0, module: 'throughput', interval: '10ms' });
setTimeout(() => session.close(), 2000);

/** @type {Map<string, number>} bytes per second */
const peaks = new Map();
for await (const batch of session) {
  for (const samples of batch.samples) {
    samples.table.series.forEach(({ field, subject, direction }, index) => {
      if (field.role !== 'rate') return;
      const name = `${samples.table.title}, ${subject}, ${direction}`;
      for (let window = 0; window < samples.count; window++) {
        const rate = samples.value(window, index);
        if (rate !== undefined) peaks.set(name, Math.max(peaks.get(name) ?? 0, rate));
      }
    });
  }
}
for (const [name, peak] of peaks) console.log(`${(peak / 1e9).toFixed(1).padStart(5)} GB/s  ${name}`);
