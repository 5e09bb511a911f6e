import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { DEPLOY } from '../support/deploy.js';
import { fetchApiServer, startApiServer } from '../support/kubernetes.js';
import { patiently } from '../support/patiently.js';
import { needPeer } from '../support/peers.js';

/** From a release of the Prometheus Operator. */
const CRD = 'monitoring.coreos.com_podmonitors.yaml';

/** A file's objects as they are, and with every option turned on. */
function variantsOf(name) {
  const text = readFileSync(join(DEPLOY, name), 'utf8');
  const variants = [text, text.replace(/^( *)#> /gm, '$1')];
  return variants.map((each) => parseAllDocuments(each).map((document) => document.toJS()));
}
const mistyped = (object) => ({ ...object, spec: { ...object.spec, mistyped: true } });

describe('deploy: on a real kube-apiserver', () => {
  const [[namespace, plain], [, withOptions]] = variantsOf('daemonset.yml');
  let server;

  before(async function () {
    this.timeout(600_000);
    server = await startApiServer(needPeer(this, 'kube-apiserver', fetchApiServer()));
    await patiently(() => server.create(namespace), 180);
    // What a cluster's controllers and NVIDIA's operator would add.
    const account = { name: 'default', namespace: 'lanescope' };
    await server.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
    const runtime = { kind: 'RuntimeClass', metadata: { name: 'nvidia' }, handler: 'nvidia' };
    await server.create({ apiVersion: 'node.k8s.io/v1', ...runtime });
  });
  after(() => server?.stop());

  it('has a DaemonSet that is accepted, and rolls out by a share of the nodes', async () => {
    await server.dryRun(withOptions);
    await assert.rejects(server.dryRun(mistyped(plain)), /unknown field/);
    const { spec } = await server.create(plain);
    assert.equal(spec.updateStrategy.rollingUpdate.maxUnavailable, '10%');
  });

  it('has a pod that is admitted with a high priority, and with its runtime class if asked', async () => {
    for (const [{ metadata, spec }, runtime] of [[plain], [withOptions, 'nvidia']]) {
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: spec.template.spec };
      const { priority, runtimeClassName, enableServiceLinks } = (await patiently(() => server.dryRun(pod))).spec;
      assert.deepEqual([priority > 2e9, runtimeClassName, enableServiceLinks], [true, runtime, false]);
    }
  });

  it("has a PodMonitor that fits the Prometheus Operator's schema", async function () {
    const path = join(process.env.LANESCOPE_TEST_DATA ?? '', CRD);
    if (!existsSync(path)) {
      console.log(`      notice: no ${CRD} in LANESCOPE_TEST_DATA, so this is skipped`);
      this.skip();
    }
    await server.create(parse(readFileSync(path, 'utf8')));
    for (const [monitor] of variantsOf('podmonitor.yml')) {
      await patiently(() => server.dryRun(monitor));
      await assert.rejects(server.dryRun(mistyped(monitor)), /unknown field/);
    }
  });
});
