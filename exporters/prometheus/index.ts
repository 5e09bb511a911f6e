import type { Sink } from '../../src/model/sink.js';
import type { BuiltInContext } from '../common/context.js';
import { readAccess } from './access.js';
import { DEFAULT_ADDRESS, parseAddress } from './address.js';
import { Endpoint } from './endpoint.js';
import { listen } from './server.js';

/** Serves /metrics. The target is the address to listen on. */
export default async function createPrometheusSink({
  target = DEFAULT_ADDRESS,
  log,
  countFailure,
  options,
}: BuiltInContext): Promise<Sink> {
  const address = parseAddress(target);
  const access = readAccess(options ?? {});
  const endpoint = new Endpoint(access);
  const { server, origin } = await listen(
    address,
    access.tls,
    (request, response) => {
      endpoint.answer(request, response).catch(() => {
        countFailure();
        response.destroy();
      });
    },
    log,
  );
  let isAnnounced = false;
  return {
    write(batch) {
      endpoint.write(batch);
      // Not sooner: until the first batch, another sink can still fail to open and end the command.
      if (isAnnounced) return;
      isAnnounced = true;
      log(`Serving ${batch.tables.some((table) => table.simulated) ? 'simulated ' : ''}metrics on ${origin}/metrics`);
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
