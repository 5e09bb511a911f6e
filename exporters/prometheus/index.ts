import type { Sink } from '../../src/model/sink.js';
import type { BuiltInContext } from '../common/context.js';
import { Access } from './access.js';
import { DEFAULT_ADDRESS, parseAddress } from './address.js';
import { Endpoint } from './endpoint.js';
import { listen } from './server.js';

/** Serves /metrics. The target is the address to listen on. */
export default async function createPrometheusSink(context: BuiltInContext): Promise<Sink> {
  const { target = DEFAULT_ADDRESS, log, countFailure } = context;
  const address = parseAddress(target);
  const access = new Access(context);
  const endpoint = new Endpoint(access, context.wantBatchBy);
  const { server, origin } = await listen(
    address,
    access,
    (request, response) => {
      endpoint.answer(request, response).catch(() => {
        countFailure();
        response.destroy();
      });
    },
    log,
  ).catch((error: unknown) => {
    access.close();
    throw error;
  });
  let isAnnounced = false;
  return {
    write(batch) {
      endpoint.write(batch);
      // Not sooner: until the first batch, another sink can still fail to open and end the command.
      if (isAnnounced) return;
      isAnnounced = true;
      const simulated = batch.tables.some((table) => table.simulated) ? 'simulated ' : '';
      log(`Serving ${simulated}metrics on ${origin}/metrics`, 'info');
    },
    close() {
      access.close();
      server.close().closeAllConnections();
    },
  };
}
