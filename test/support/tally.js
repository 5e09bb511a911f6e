/** By series key, for devices: the number of measured values, their sum, and a counter's last exact total. */
export function tally(batches, sums = {}) {
  for (const samples of batches.flatMap((batch) => batch.samples).filter(({ table }) => table.source !== 'lanescope')) {
    samples.table.series.forEach(({ key, field }, index) => {
      for (let window = 0; window < samples.count; window++) {
        if (samples.value(window, index) === undefined) continue;
        const sum = (sums[key] ??= { count: 0, sum: 0 });
        sum.count++;
        sum.sum += samples.value(window, index);
        if (field.kind === 'counter') sum.total = String(samples.total(window, index));
      }
    });
  }
  return sums;
}
