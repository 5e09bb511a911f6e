import assert from 'node:assert/strict';
import fc from 'fast-check';
import { resolveOptions } from '../../dist/src/settings/options.js';
import { parsePluginArguments } from '../../dist/src/settings/plugin-arguments.js';
import { UsageError } from '../../dist/src/support/errors.js';

const parse = (args, environment = {}) => resolveOptions(parsePluginArguments(args), {}, environment);

describe('sampling flags', () => {
  it("reads the original plugin's example as nsys passes it", () => {
    const { modules, interval, ports } = parse('-m throughput -t 500 -p 0 32'.split(' '));
    assert.deepEqual({ modules, interval, ports }, { modules: ['throughput'], interval: 500e6, ports: [0, 32] });
  });

  it('gives the same list however it is typed', () => {
    const joint = fc.constantFrom([','], [', '], [';'], [' '], [',,'], ['', ''], ['', '-p', ''], ['', '--port=']);
    fc.assert(
      fc.property(fc.uniqueArray(fc.nat(143), { minLength: 1 }), fc.infiniteStream(joint), (ports, joints) => {
        const args = ['-p', String(ports[0])];
        for (const port of ports.slice(1)) {
          const [suffix, ...words] = joints.next().value;
          args.push(args.pop() + suffix, ...words);
          args.push(args.pop() + port);
        }
        assert.deepEqual(parse([...args, '-t', '5']).ports, ports);
      }),
      { seed: 4 },
    );
  });

  it('ignores the letter case of names', () => {
    fc.assert(
      fc.property(
        fc.mixedCase(fc.constant(' temperature,error ')),
        fc.mixedCase(fc.constant('net')),
        (modules, source) => {
          const options = parse(['-m', modules, '-s', source]);
          assert.deepEqual([options.modules, options.sources], [['error', 'temperature'], ['net']]);
        },
      ),
      { seed: 5 },
    );
  });

  it('answers any words with options or a usage error, never a crash', () => {
    const word = fc.oneof(
      fc.constantFrom('-p', '-t', '-m', '-i', '--', '--simulate', '--sink', '-', 'all', '7'),
      fc.string(),
    );
    fc.assert(
      fc.property(fc.array(word, { maxLength: 6 }), (args) => {
        try {
          assert.ok(parse(args).interval >= 50e3);
        } catch (error) {
          assert.ok(error instanceof UsageError, error);
        }
      }),
      { seed: 6, numRuns: 500 },
    );
  });

  for (const [text, nanoseconds] of Object.entries({
    10: 1e7,
    0.5: 5e5,
    '100us': 1e5,
    '100 µs': 1e5,
    '2S': 2e9,
    '1min': 6e10,
  })) {
    it(`reads -t ${text}`, () => assert.equal(parse(['-t', text]).interval, nanoseconds));
  }

  for (const [args, message] of [
    ['-t 0', /out of range/],
    ['-t 2h', /out of range/],
    ['-t abc', /not a time/],
    ['-t -5', /not a time/],
    ['-t 0,5', /not a time/],
    ['-t 0 5', /Unexpected "5"/],
    ['-t -p 0', /-t needs a value/],
    ['-p 1.5', /whole numbers/],
    ['-p ,', /--port is empty/],
    ['-m speed', /Unknown module "speed".*throughput/],
    ['-m all speed', /Unknown module "speed"/],
    ['--group no-such-group', /no group "no-such-group"/],
    ['-x', /Unknown flag -x/],
  ]) {
    it(`refuses ${args}`, () => assert.throws(() => parse(args.split(' ')), message));
  }

  it('prefers a flag to its variable, and that to the default', () => {
    const environment = { LANESCOPE_INTERVAL: '7', LANESCOPE_H3P_LIBRARY: '/opt/a b.so', LANESCOPE_SIMULATE: ' False' };
    assert.equal(parse(['-t', '3'], environment).interval, 3e6);
    const { interval, h3pLibrary, simulate } = resolveOptions({}, { interval: '100' }, environment);
    assert.deepEqual([interval, h3pLibrary, simulate], [7e6, '/opt/a b.so', false]);
  });

  it('leaves costly modules out of "all" unless they are named', () => {
    assert.ok(!parse(['-m', 'all']).modules.includes('pcie-estimate'));
    assert.ok(parse(['-m', 'all', 'pcie-estimate']).modules.includes('pcie-estimate'));
  });
});
