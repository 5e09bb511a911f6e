// A sink that prints a line whenever a port fills up. The target is the share of its link that counts as full.
//   lanescope serve --scenario bursts -t 10 --sink ./examples/saturation-sink.js=0.9

/** @type {import('lanescope').SinkFactory} */
export default function createSink({ target = '0.9' }) {
  const limit = Number(target);
  if (!(limit > 0 && limit < 1)) throw new Error(`"${target}" is not a share between 0 and 1, such as 0.9.`);
  /** @type {Set<string>} the keys of the series that are over the limit now */
  const full = new Set();

  return {
    write({ samples: allSamples, wallClockOffset }) {
      for (const samples of allSamples) {
        const { table } = samples;
        table.series.forEach(({ field, key, subject, direction }, index) => {
          if (field.role !== 'utilization') return;
          for (let window = 0; window < samples.count; window++) {
            const value = samples.value(window, index);
            if (value === undefined || value <= limit) {
              full.delete(key);
            } else if (!full.has(key)) {
              full.add(key);
              const time = new Date((samples.start[window] + wallClockOffset) / 1e6);
              const { device, simulated } = table;
              console.log(JSON.stringify({ time, device, subject, direction, value, simulated }));
            }
          }
        });
      }
    },
  };
}
