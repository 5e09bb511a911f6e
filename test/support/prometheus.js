import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { eventually, start } from './cli.js';
import { fromDebian } from './debian.js';
import { writeTree } from './files.js';
import { needPeer } from './peers.js';
import { freePort } from './serve.js';

const program = (name) => fromDebian('bookworm', 'prometheus', name);

/** For a `before` hook. It covers promtool too. */
export function needPrometheus(context) {
  context.timeout(600_000);
  needPeer(context, 'Prometheus', program('prometheus'));
}

export const startPromtool = (args) => start(program('promtool'), args);

/** Runs promtool, asserts that it is content, and returns all that it printed. */
export function promtool(args, input) {
  const { status, stdout, stderr } = spawnSync(program('promtool'), args, { input, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
  return stdout + stderr;
}

/** Asks a Prometheus query API, and gives `{ labels, value }` for each series of the answer. */
async function instantQuery(origin, query) {
  const answer = await (await fetch(`${origin}/api/v1/query?${new URLSearchParams({ query })}`)).json();
  assert.equal(answer.status, 'success', `${query}: ${answer.error}`);
  return answer.data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
}

/**
 * Starts a real Prometheus that scrapes `HOST:PORT` targets every second, as the job "lanescope". `job` adds to that
 * job's settings. The result is `start`'s, with its `storage`, `query(text)`, and `value(text)` for the first series alone.
 */
export async function startPrometheus(targets, { job = {}, ruleFiles = [], evaluationInterval = '1s' } = {}) {
  const folder = writeTree({
    'prometheus.yml': JSON.stringify({
      global: { scrape_interval: '1s', evaluation_interval: evaluationInterval },
      rule_files: ruleFiles,
      scrape_configs: [{ job_name: 'lanescope', static_configs: [{ targets }], ...job }],
    }),
  });
  const address = `127.0.0.1:${await freePort()}`;
  const run = start(program('prometheus'), [
    `--config.file=${join(folder, 'prometheus.yml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=${address}`,
  ]);
  run.storage = join(folder, 'data');
  run.origin = `http://${address}`;
  run.query = (text) => instantQuery(run.origin, text);
  run.value = async (text) => (await run.query(text))[0]?.value;
  await eventually(async () => (await fetch(`${run.origin}/-/ready`)).ok);
  return run;
}
