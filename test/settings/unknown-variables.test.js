import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { ALL_SETTINGS, environmentName } from '../../dist/src/settings/table.js';
import { unknownVariables } from '../../dist/src/settings/unknown-variables.js';
import { ROOT } from '../support/files.js';

const linesFor = (...names) => unknownVariables(Object.fromEntries(names.map((name) => [name, 's3cret'])));

describe('unknown variables', () => {
  for (const [typed, meant] of Object.entries({
    LANESCOPE_INTERVALL: 'INTERVAL',
    lanescope_interval: 'INTERVAL',
    LANSCOPE_LISTEN: 'LISTEN',
    LANESCOPE_SOURCES: 'SOURCE',
    LANESCOPE_PROT: 'PORT',
    'LANESCOPE_TLS-CERT': 'TLS_CERT',
    LANESCOPE_TLSKEY: 'TLS_KEY',
    LANESCOPE_TOKEN: 'BEARER_TOKEN_FILE',
    LANESCOPE_LISTEN_ADDRESS: 'LISTEN',
    LANESCOPE_FUNCTION_DEPTH: 'FUNCTIONS_DEPTH',
  })) {
    it(`takes ${typed} for LANESCOPE_${meant}`, () => {
      assert.deepEqual(linesFor(typed), [`Ignoring the unknown variable ${typed}. Did you mean LANESCOPE_${meant}?`]);
    });
  }

  it('finds any setting with a letter doubled', () => {
    const names = ALL_SETTINGS.map(({ flag }) => environmentName(flag));
    const property = fc.property(fc.constantFrom(...names), fc.nat(), (name, place) => {
      const at = place % name.length;
      assert.match(linesFor(name.slice(0, at + 1) + name.slice(at))[0], new RegExp(`mean ${name}\\?`));
    });
    fc.assert(property, { seed: 19 });
  });

  it('guesses nothing for a name that is like none', () => {
    assert.match(linesFor('LANESCOPE_COLOUR')[0], /LANESCOPE_COLOUR\. "lanescope serve --help"/);
  });

  it("leaves alone other programs' variables, and those of a Kubernetes Service", () => {
    assert.deepEqual(linesFor('PATH', 'LANDSCAPE_PORT', 'LANESCOPE', 'MY_LANESCOPE_DIR'), []);
    for (const service of ['LANESCOPE', 'LANESCOPE_METRICS']) {
      const links = ['SERVICE_HOST', 'SERVICE_PORT', 'SERVICE_PORT_METRICS', 'PORT_19400_TCP', 'PORT_19400_TCP_ADDR'];
      assert.deepEqual(linesFor(...links.map((link) => `${service}_${link}`)), []);
      assert.deepEqual(unknownVariables({ [`${service}_PORT`]: 'tcp://10.0.0.1:19400' }), []);
    }
  });

  it('knows every variable that the product reads or its deployment sets', () => {
    const folders = ['src', 'exporters', 'plugin', 'bin', 'deploy', 'native'];
    const pattern = String.raw`(?<=env\.|["'$={]|name: )LANESCOPE_[A-Z3_]*[A-Z]\b(?![_(*<{])`;
    const text = execFileSync('grep', ['-rhoPI', pattern, ...folders], { cwd: ROOT, encoding: 'utf8' });
    const names = text.trim().split('\n');
    assert.ok(names.includes('LANESCOPE_NODE'));
    assert.deepEqual(linesFor(...names), []);
  });
});
