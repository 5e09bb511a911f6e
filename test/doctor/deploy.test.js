import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LANESCOPE, lanescope, start } from '../support/cli.js';
import { DEPLOY } from '../support/deploy.js';
import { fileWith } from '../support/doctor.js';
import { writeTree } from '../support/files.js';
import { AT, smallServer } from '../support/pci-tree.js';

const EXPECTED = `lanescope-expected 1\ngpu ${AT.gpu} ${AT.root}/00.0/00.0/00.0 any\n`;

describe('deploy: the Slurm health check', () => {
  /** Slurm's own commands are stand-ins here, which give the node's present `reason` and note what they are told. */
  async function check(tree, { reason = 'none', expected = EXPECTED, resume = 'no' } = {}) {
    const programs = {
      lanescope: `exec "${process.execPath}" "${LANESCOPE}" "$@"`,
      sinfo: `echo '${reason}'`,
      scontrol: `printf '%s|' "$@" > "$(dirname "$0")/told"`,
    };
    const bin = writeTree({
      settings: `LANESCOPE_SYSFS=${tree.sysfs}\nLANESCOPE_EXPECT=${fileWith(expected)}\nRESUME=${resume}\n`,
    });
    for (const [name, line] of Object.entries(programs))
      chmodSync(join(writeTree({ [name]: `#!/bin/sh\n${line}\n` }, bin), name), 0o755);
    const env = { PATH: bin, SETTINGS_FILE: join(bin, 'settings'), SLURMD_NODENAME: 'n1' };
    const { stdout, stderr, status } = await start(join(DEPLOY, 'slurm-health-check.sh'), [], { env }).finished;
    assert.equal(stdout + stderr, '');
    return `${status} ${existsSync(join(bin, 'told')) ? readFileSync(join(bin, 'told'), 'utf8') : 'nothing'}`;
  }
  const broken = () => smallServer().remove(AT.gpu);

  it('drains a node that is unfit or cannot be checked, and leaves the reason of another', async () => {
    assert.match(
      await check(broken()),
      /^1 update\|NodeName=n1\|State=DRAIN\|Reason=lanescope: device-missing 0000:03:00.0: [^|]+\|$/,
    );
    assert.match(await check(smallServer(), { expected: 'what' }), /^1 .*DRAIN\|Reason=lanescope: unchecked: .*:1: /);
    assert.equal(await check(broken(), { reason: 'new fans' }), '1 nothing');
  });

  it('resumes only a node that it has drained, and only if asked to', async () => {
    const reason = 'lanescope: gpu-lost';
    assert.equal(await check(smallServer(), { reason }), '0 nothing');
    assert.equal(await check(smallServer(), { reason, resume: 'yes' }), '0 update|NodeName=n1|State=RESUME|');
    assert.equal(await check(smallServer(), { reason: 'new fans', resume: 'yes' }), '0 nothing');
  });
});

describe('deploy: the node-problem-detector monitor', () => {
  it('runs a command whose status and line are what the detector takes for a problem', async () => {
    const { conditions, rules, pluginConfig } = JSON.parse(readFileSync(join(DEPLOY, 'node-problem-detector.json')));
    assert.equal(rules[0].condition, conditions[0].type);
    const args = rules[0].args.map((arg) => (arg.startsWith('/') ? fileWith(EXPECTED) : arg));
    const { stdout, status } = await lanescope(args, { env: { LANESCOPE_SYSFS: smallServer().remove(AT.gpu).sysfs } });
    assert.match(stdout, /^device-missing 0000:03:00.0[^\n]*\n$/);
    assert.ok(stdout.length <= pluginConfig.max_output_length);
    assert.equal(status, 1);
  });
});
