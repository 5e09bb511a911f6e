import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onPath } from '../../src/nsys/locations.js';
import { LANESCOPE } from '../support/cli.js';
import { allFields, DEPLOY, deployed, deployedRules, queriesOf } from '../support/deploy.js';
import { writeTree } from '../support/files.js';
import { needPeer } from '../support/peers.js';
import { needPrometheus, promtool } from '../support/prometheus.js';
import { startServe } from '../support/serve.js';

describe('deploy: alert rules', () => {
  before(function () {
    needPrometheus(this);
  });

  for (const { name, path } of deployed('groups')) {
    it(`${name} passes promtool check rules`, () => assert.match(promtool(['check', 'rules', path]), /SUCCESS/));
  }
  for (const { name, path } of deployed('tests')) {
    it(`${name} passes promtool test rules`, () => assert.match(promtool(['test', 'rules', path]), /SUCCESS/));
  }

  it('has a test in which each alert fires', () => {
    const cases = deployed('tests').flatMap(({ content }) =>
      content.tests.flatMap((test) => test.alert_rule_test ?? []),
    );
    const fired = cases.filter((each) => each.exp_alerts?.length > 0).map(({ alertname }) => alertname);
    const alerts = deployedRules().flatMap(({ alert }) => alert ?? []);
    assert.notEqual(alerts.length, 0);
    assert.deepEqual(new Set(fired), new Set(alerts));
  });
});

describe('deploy: queries', () => {
  it('name only metrics that serve exports by default', async () => {
    const exported = (await allFields())
      .filter(({ role, hidden }) => role !== 'rate' && !hidden)
      .flatMap(({ name, role }) =>
        role === 'utilization' ? ['bucket', 'sum', 'count'].map((end) => `${name}_${end}`) : name,
      );
    const queries = [
      ...deployedRules().map(({ expr }) => expr),
      ...deployed('panels').flatMap(({ content }) => queriesOf(content)),
    ];
    const withoutLabels = queries
      .join(' ')
      .replace(/"[^"]*"|\{[^}]*\}|\b(by|without|on|ignoring|group_\w+)\b( *\([^)]*\))?/g, ' ');
    const named = new Set(withoutLabels.match(/\b[a-z]+_\w+\b(?! *\()/g));
    assert.ok(named.has('pcie_switch_port_errors_total'));
    assert.deepEqual(
      [...named].filter((name) => !exported.includes(name)),
      [],
    );
  });
});

describe('deploy: the systemd unit', () => {
  let unit;
  const analyze = (...args) => spawnSync('systemd-analyze', [...args, unit], { encoding: 'utf8' });
  before(function () {
    needPeer(this, 'systemd-analyze', onPath('systemd-analyze')[0]);
    const text = readFileSync(join(DEPLOY, 'lanescope.service'), 'utf8');
    const folder = writeTree({ 'lanescope.service': text.replace('ExecStart=lanescope', `ExecStart=${LANESCOPE}`) });
    unit = join(folder, 'lanescope.service');
  });

  it('has nothing that systemd objects to', () => {
    const { status, stdout, stderr } = analyze('verify');
    assert.equal(stdout + stderr, '');
    assert.equal(status, 0);
  });

  it('lets the sampler take the lowest real-time priority', () => {
    const text = readFileSync(unit, 'utf8');
    assert.match(text, /^LimitRTPRIO=1$/m);
    assert.doesNotMatch(text, /^RestrictRealtime=/m);
    const allowed = text.match(/^SystemCallFilter=(.*)$/m)[1].split(' ');
    for (const call of ['sched_setscheduler', 'setrlimit']) assert.ok(allowed.includes(call), call);
  });

  it('has an exposure of at most 4 in 10, as systemd rates it', () => {
    const { status, stdout } = analyze('security', '--offline=true', '--threshold=40');
    assert.equal(status, 0, stdout);
  });
});

describe('deploy: containers', () => {
  const daemonSet = deployed('kind').find(({ content }) => content.kind === 'DaemonSet').content;
  const { metadata, spec: pod } = daemonSet.spec.template;
  const [container] = pod.containers;

  it('has a DaemonSet whose labels, ports and volumes agree', () => {
    const [{ name, containerPort }] = container.ports;
    assert.deepEqual(daemonSet.spec.selector.matchLabels, metadata.labels);
    assert.equal(container.livenessProbe.httpGet.port, name);
    assert.equal(metadata.annotations['prometheus.io/port'], String(containerPort));
    assert.equal(container.env.find((each) => each.name === 'LANESCOPE_LISTEN').value, `:${containerPort}`);
    assert.deepEqual(
      container.volumeMounts.map((each) => each.name),
      pod.volumes.map((each) => each.name),
    );
  });

  it('has a DaemonSet whose sampler may take a real-time priority', () => {
    const { privileged, capabilities } = container.securityContext;
    assert.ok(privileged || capabilities?.add?.includes('SYS_NICE'));
  });

  it("answers the DaemonSet's probe when it is run with the DaemonSet's arguments", async () => {
    const [command, ...args] = container.args;
    assert.equal(command, 'serve');
    const serve = await startServe([...args, '--simulate']);
    await serve.scrapeUntil((scrape) => scrape.value('lanescope_source_up', { source: 'h3p' }) === 1);
    assert.equal((await fetch(new URL(container.livenessProbe.httpGet.path, serve.url))).status, 200);
    await serve.stop();
  });
});

describe('deploy: the collector', () => {
  it('uses in its pipeline exactly the components that it defines', () => {
    const [{ content }] = deployed('receivers');
    for (const kind of ['receivers', 'processors', 'exporters']) {
      assert.deepEqual(content.service.pipelines.metrics[kind], Object.keys(content[kind]));
    }
  });
});
