import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificate } from './certificate.js';
import { eventually } from './cli.js';
import { tempFolder, writeTree } from './files.js';
import { getSecurely } from './https.js';
import { startPrometheus } from './prometheus.js';
import { startServe } from './serve.js';

/** A folder that changes as the kubelet changes a Secret's: its files lead through one link, which is replaced. */
function mountedSecret() {
  const folder = tempFolder();
  for (const name of ['tls.crt', 'tls.key']) symlinkSync(`..data/${name}`, join(folder, name));
  const update = ({ cert, key }) => {
    symlinkSync(writeTree({ 'tls.crt': cert, 'tls.key': key }), join(folder, '..data_tmp'));
    renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
  };
  return { update, flags: ['--tls-cert', join(folder, 'tls.crt'), '--tls-key', join(folder, 'tls.key')] };
}

/**
 * Renews the certificate of a `serve` that a real Prometheus scrapes with a client certificate: with no signal, then
 * with a key that does not fit, then with SIGHUP. Gives what Prometheus counted meanwhile.
 */
export async function renewUnderPrometheus(args, scrapeInterval) {
  const issuer = makeCertificate('authority');
  const [client, first, second, third] = ['client', '1', '2', '3'].map((name) => makeCertificate(name, { issuer }));
  const secret = mountedSecret();
  secret.update(first);
  const serve = await startServe([...args, ...secret.flags, '--tls-client-ca', issuer.certFile]);
  const tls = { ca_file: issuer.certFile, cert_file: client.certFile, key_file: client.keyFile };
  const job = { scheme: 'https', tls_config: tls, scrape_interval: scrapeInterval };
  const prometheus = await startPrometheus([serve.address], { job });
  const scrapes = () => prometheus.value('count_over_time(up[1h])');
  const lostTicks = () => prometheus.value('sum({__name__=~"lanescope_source_(missed_ticks|dropped_frames)_total"})');
  try {
    await eventually(async () => (await lostTicks()) !== undefined, 60);
    const lostBefore = await lostTicks();
    for (const [files, signal, isDone] of [
      [second, undefined, async () => (await getSecurely(serve.url)).name === '2'],
      [{ ...third, key: first.key }, 'SIGHUP', () => /old stays in use/.test(serve.stderr)],
      [third, 'SIGHUP', async () => (await getSecurely(serve.url)).name === '3'],
    ]) {
      secret.update(files);
      if (signal) serve.child.kill(signal);
      await eventually(isDone);
      // The first may still use the old connection.
      const enough = (await scrapes()) + 2;
      await eventually(async () => (await scrapes()) >= enough);
    }
    return {
      scrapes: await scrapes(),
      failedScrapes: await prometheus.value('count_over_time(up[1h]) - sum_over_time(up[1h])'),
      lostTicks: (await lostTicks()) - lostBefore,
    };
  } finally {
    await Promise.all([prometheus.stop('SIGKILL'), serve.stop()]);
  }
}
