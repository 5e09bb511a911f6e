// A user's sink that checks every value at full rate. It prints a line for each violation, and its tally at the end.

/** Gen6 x16, the fastest that anything in the soak can carry, but for the stand-in GPUs' NVLinks. */
const FASTEST = { h3p: 126.04e9, other: 1e12 };
/** A loss is counted in the health table of the next second or two. */
const GRACE = 4e9;

export default function createSink() {
  const tally = { values: 0, gaps: 0, violations: 0 };
  const totals = new Map();
  const ends = new WeakMap();
  const lastRate = new Map();
  let gaps = [];
  let excuses = [];

  function violation(text) {
    if (tally.violations++ < 20) console.log(`VIOLATION ${text}`);
  }

  function checkSeries(samples, { key, field, labels }, index) {
    const { source, device } = samples.table;
    const [min, max] = field.range ?? [0, field.role === 'rate' ? (FASTEST[source] ?? FASTEST.other) : Infinity];
    for (let window = 0; window < samples.count; window++) {
      const value = samples.value(window, index);
      if (value === undefined) continue;
      tally.values++;
      const [start, end] = [samples.start[window], samples.end[window]];
      if (!(value >= min && value <= max && Number.isFinite(value))) violation(`${key} is ${value}`);
      if (field.kind === 'counter' && !labels.pid) {
        if (value < totals.get(key)) violation(`${key} fell from ${totals.get(key)} to ${value}`);
        const isLoss = source === 'lanescope' && /dropped|missed/.test(field.name) && value > totals.get(key);
        if (isLoss) excuses.push({ from: start, to: end, source: labels.source });
        totals.set(key, value);
      }
      if (field.name === 'pcie_switch_port_receive_bytes_per_second' && labels.port === '0') {
        if (start > lastRate.get(device)) gaps.push({ device, from: lastRate.get(device), to: start });
        lastRate.set(device, end);
      }
    }
  }

  /** Every hole in a switch's traffic must have an event, or a rise in a count of losses, beside it. */
  function checkGaps(time) {
    for (const gap of gaps.filter(({ to }) => to < time - GRACE)) {
      tally.gaps++;
      const isNear = ({ from, to, source = 'h3p', device = gap.device }) =>
        source === 'h3p' && device === gap.device && from <= gap.to + 2e9 && to >= gap.from - 1e6;
      if (!excuses.some(isNear)) violation(`${gap.device} has an uncounted gap of ${(gap.to - gap.from) / 1e6} ms`);
    }
    gaps = gaps.filter(({ to }) => to >= time - GRACE);
    excuses = excuses.filter(({ to }) => to > time - 60e9);
  }

  return {
    write({ samples: all, events, time }) {
      for (const samples of all) {
        for (let window = 0; window < samples.count; window++) {
          const [start, end] = [samples.start[window], samples.end[window]];
          if (start < ends.get(samples.table) || end < start) violation(`windows of ${samples.table.title} overlap`);
          ends.set(samples.table, end);
        }
        samples.table.series.forEach((series, index) => checkSeries(samples, series, index));
      }
      for (const { kind, time: at, source, device } of events) {
        if (['lost', 'restored', 'handover'].includes(kind)) excuses.push({ from: at, to: at, source, device });
      }
      checkGaps(time);
    },
    close: () => console.log(`AUDIT ${JSON.stringify(tally)}`),
  };
}
