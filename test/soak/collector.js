import { eventually, start } from '../support/cli.js';
import { fromDebian } from '../support/debian.js';
import { tempFolder } from '../support/files.js';
import { freePort } from '../support/serve.js';

/** A real OTLP receiver that can be killed, and started again at the same address. */
export async function victoriaMetrics() {
  const program = fromDebian('trixie', 'victoria-metrics');
  if (!program) throw new Error('The soak needs VictoriaMetrics from Debian, and could not fetch it.');
  const address = `127.0.0.1:${await freePort()}`;
  const args = [`-httpListenAddr=${address}`, `-storageDataPath=${tempFolder()}`, '-memory.allowedBytes=256MB'];
  let run;
  return {
    url: `http://${address}/opentelemetry/v1/metrics`,
    stop: () => run.stop('SIGKILL'),
    async start() {
      run = start(program, args, { stdio: 'ignore', detached: true });
      await eventually(async () => (await fetch(`http://${address}/health`)).ok, 60);
    },
  };
}
