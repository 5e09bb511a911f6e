import assert from 'node:assert/strict';
import { resolveOptions } from '../../../dist/src/settings/options.js';
import { SourceOutput } from '../../../dist/src/sampling/source-output.js';
import { ChipDecoder } from '../../../dist/src/sources/h3p/chip-decoder.js';
import { CHIP_SLOT, firstSlotOf, PORT_SLOT } from '../../../dist/src/sources/h3p/layout.js';
import { selectChips } from '../../../dist/src/sources/h3p/select.js';
import { Collected } from '../../support/batches.js';
import { assertNear } from '../../support/cli.js';
import { makeFrames } from '../../support/frames.js';

const MS = 1e6;
const RATE = 'pcie_switch_port_receive_bytes_per_second';
const BYTES = 'pcie_switch_port_receive_bytes_total';
const ERRORS = 'pcie_switch_port_errors_total';
const USE = 'pcie_switch_port_utilization_ratio';
const chipWith = (port) => ({
  ...{ index: 0, address: '0000:10:00.0', model: 'PEX', serial: 'Unknown', simulated: false },
  ports: [{ id: 16, upstream: false, maxGeneration: 5, maxWidth: 16, ...port }],
});

/** Decodes a first frame and then `ticks`. By default a tick is 10 ms, of which 8 saw 1 GB/s on a Gen5 x16 link. */
function decode(ticks, { interval = '10', port, prepare } = {}) {
  const output = new SourceOutput('h3p');
  const decoder = new ChipDecoder(chipWith(port), undefined, resolveOptions({ interval }, {}, {}), output);
  prepare?.(decoder);
  const at = (slot) => firstSlotOf(0) + slot;
  let end = 1000 * MS;
  const frames = [{ ms: 0, errors: ticks[0].errors, link: ticks[0].link }, ...ticks].map(
    ({
      ms = 10,
      observed = ms * 0.8,
      bytes = observed * 1e6,
      doubt = 0,
      link = [5, 16],
      errors = [0, 0, 0, 0],
      lost,
    }) => ({
      start: end,
      end: (end += ms * MS),
      values: lost
        ? {}
        : {
            [CHIP_SLOT.alive]: 1,
            ...(observed > 0 && { [CHIP_SLOT.observed]: observed * MS, [CHIP_SLOT.timingError]: doubt * MS }),
            ...{
              [at(PORT_SLOT.bytes)]: bytes,
              [at(PORT_SLOT.bytes + 1)]: 0,
              [at(PORT_SLOT.link)]: link[0] * 256 + link[1],
            },
            ...Object.fromEntries(errors.map((count, type) => [at(PORT_SLOT.errors + type), count])),
          },
    }),
  );
  decoder.decode(makeFrames(firstSlotOf(1), frames), 10 * MS);
  decoder.flush();
  const collected = new Collected([output.take()]);
  const of = (name, labels) =>
    collected
      .windows(name, labels)
      .slice(1)
      .map(({ value }) => value);
  return { of, costs: output.costs, messages: collected.events.map(({ message }) => message).join('\n') };
}

describe('ChipDecoder', () => {
  it('takes rates over observed time, and covers blind time in the totals', () => {
    const { of } = decode([{}, {}]);
    assert.deepEqual(of(RATE), [1e9, 1e9]);
    assert.deepEqual(of(BYTES), [10e6, 20e6]);
    assert.deepEqual(of('pcie_switch_observed_ratio'), [0.8, 0.8]);
    assertNear(of(USE, { direction: 'receive' })[0], 1e9 / (3938461538.5 * 16), 1e-9);
  });

  it('adds ticks up to the interval', () => {
    assert.deepEqual(decode([{}, { bytes: 24e6 }, {}, {}], { interval: '20' }).of(RATE), [2e9, 1e9]);
  });

  it('leaves a gap for a tick that was long enough to wrap', () => {
    const { of, costs, messages } = decode([{}, { ms: 400, bytes: 5 }, {}]);
    assert.deepEqual(of(RATE), [1e9, undefined, 1e9]);
    assert.deepEqual(of(BYTES), [10e6, 10e6, 20e6]);
    assert.equal(costs.droppedValues, 2);
    assert.match(messages, /may have wrapped/);
  });

  it('keeps the same tick on a link too slow to wrap in it', () => {
    assert.deepEqual(decode([{ ms: 400, link: [3, 8] }]).of(RATE), [1e9]);
  });

  it('leaves a gap for more traffic than the link can carry', () => {
    const { of, messages } = decode([{}, { bytes: 17e9 }, {}]);
    assert.deepEqual(of(RATE), [1e9, undefined, 1e9]);
    assert.match(messages, /another program/);
  });

  it('never shows more than the link can carry', () => {
    const { of } = decode([{ bytes: 520e6 }]);
    assertNear(of(RATE)[0], 3938461538.5 * 16, 1e-9);
    assert.deepEqual(of(USE, { direction: 'receive' }), [1]);
  });

  it('treats a tick of uncertain length as blind time', () => {
    const { of } = decode([{ doubt: 2, bytes: 11e6 }, {}]);
    assert.deepEqual([of(RATE), of(BYTES), of('pcie_switch_observed_ratio')], [[1e9], [20e6], [0.4]]);
  });

  it('does not estimate over a long blind stretch', () => {
    const { of } = decode([...Array(11).fill({ doubt: 2 }), {}]);
    assert.deepEqual(
      [of(RATE), of(BYTES)],
      [
        [undefined, 1e9],
        [0, 10e6],
      ],
    );
  });

  it('does not estimate over a sweep that hung, from the few milliseconds after it', () => {
    for (const stalled of [
      { ms: 1500, observed: 8 },
      { ms: 250, observed: 249, doubt: 100 },
    ]) {
      const { of, costs } = decode([{}, stalled, {}], { interval: '1000' });
      assert.deepEqual([of(RATE), of(BYTES).at(-1), costs.droppedValues], [[1e9, undefined, 1e9], 20e6, 2]);
    }
  });

  it('unwraps the narrow error registers', () => {
    const { of } = decode([{ errors: [7, 0, 250, 65530] }, { errors: [8, 0, 4, 2] }]);
    assert.deepEqual(
      [of(ERRORS, { type: 'receiver' }), of(ERRORS, { type: 'recovery' })],
      [
        [250, 260],
        [65530, 65538],
      ],
    );
  });

  it('does not take an outside reset for a wrap', () => {
    const { of } = decode([{ errors: [7, 0, 250, 0] }, { errors: [0, 0, 1, 0] }]);
    assert.deepEqual(
      [of(ERRORS, { type: 'bad_tlp' }), of(ERRORS, { type: 'receiver' })],
      [
        [7, 7],
        [250, 251],
      ],
    );
  });

  it('invents no errors when a lost chip comes back with its registers cleared', () => {
    const { of } = decode([{ errors: [0, 0, 200, 0] }, { lost: true }, { errors: [0, 0, 0, 0] }]);
    assert.equal(of(ERRORS, { type: 'receiver' }).at(-1), 200);
  });

  it('says once when a register sticks at its top', () => {
    const { messages } = decode(Array(300).fill({ errors: [0, 0, 255, 0] }));
    assert.equal(messages.match(/may go uncounted/g).length, 1);
  });

  it('marks a link that goes down, and gives it no utilization', () => {
    const { of, messages } = decode([{}, { link: [1, 0], bytes: 0 }, { link: [1, 0], bytes: 0 }]);
    assert.match(messages, /from Gen5 x16 to down/);
    assert.deepEqual(of('pcie_switch_port_link_generation'), [5, undefined, undefined]);
    assert.equal(of(USE, { direction: 'receive' })[2], undefined);
  });

  it('shows no link rather than an impossible one', () => {
    const { of, messages } = decode([{}, { link: [15, 63] }, {}]);
    assert.deepEqual([of('pcie_switch_port_link_width_lanes'), messages], [[16, undefined, 16], '']);
  });

  it("uses sysfs's link for an upstream port whose config space is unreadable", () => {
    const blind = { port: { upstream: true } };
    assert.deepEqual(decode([{ link: [0, 0] }], blind).of('pcie_switch_port_link_width_lanes'), [undefined]);
    const { of } = decode([{ link: [0, 0] }], { ...blind, prepare: (decoder) => decoder.upstream.lendLink(2, 4) });
    assert.deepEqual(of(USE, { direction: 'receive' }), [0.5]);
  });

  it('goes on from the same totals after the chip was lost', () => {
    const { of, messages } = decode([{}, { lost: true }, { observed: 0 }, {}]);
    assert.deepEqual(of(BYTES), [10e6, undefined, 10e6, 20e6]);
    assert.match(messages, /is lost.*\n.*is back/);
  });
});

describe('selectChips', () => {
  const listing = (index, serial) => ({ ...chipWith(), index, serial, address: `0000:0${index}:00.0` });
  const indexes = (chips, flags = {}) => selectChips(chips, resolveOptions(flags, {}, {})).map(({ index }) => index);

  it('takes a chip that is listed twice once, by either index', () => {
    const chips = [listing(0, '00805e1090144001'), listing(1, '00805E1090144001'), listing(2, '00805e1090144002')];
    assert.deepEqual([indexes(chips), indexes(chips, { device: '1' })], [[0, 2], [1]]);
  });

  it('does not merge chips that have no serial number', () => {
    const blank = ['Unknown', 'Unknown', '0000000000000000', '0000000000000000'];
    assert.deepEqual(indexes(blank.map((serial, index) => listing(index, serial))), [0, 1, 2, 3]);
  });
});
