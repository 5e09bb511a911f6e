import { Flags } from '@oclif/core';
import { DEFAULT_ADDRESS } from '../../exporters/prometheus/address.js';
import { BaseCommand } from '../cli/base-command.js';
import { accountToBecome, asUser } from '../cli/drop-privileges.js';
import { samplingFlags } from '../cli/sampling-flags.js';
import { stopRequested } from '../cli/stop-request.js';
import { resolveOptions } from '../options/options.js';
import { eventLog } from '../sinks/event-log.js';
import { sampleInto } from '../sinks/sample-into.js';
import { chooseServeSinks } from '../sinks/serve-sinks.js';
import { UsageError } from '../support/errors.js';

/** No switch has a port with so high an id, and other exporters take their TCP port as `--port`. */
const LOWEST_TCP_PORT = 1024;

export default class Serve extends BaseCommand {
  static override summary = 'Serve the counters to Prometheus, and send them to OpenTelemetry';
  static override description =
    'Runs until it is stopped. The default interval is 100 ms. Each flag also reads LANESCOPE_<NAME>, and the standard OTEL_* variables set up the OTLP feed.';
  static override usage = 'serve [FLAGS]';
  static override examples = [
    'lanescope serve --simulate',
    'sudo lanescope serve --user lanescope --group lanescope',
    'lanescope serve --listen :19400 --tls-cert cert.pem --tls-key key.pem --bearer-token-file token',
    'lanescope serve --otlp grpc://collector:4317 --listen off',
  ];
  static override flags = {
    listen: Flags.string({
      summary: `Where to serve /metrics: HOST:PORT, :PORT for every interface, or off. Default: ${DEFAULT_ADDRESS}`,
      helpValue: 'HOST:PORT',
    }),
    otlp: Flags.string({
      summary: 'An OTLP receiver to send to: http://, https://, grpc:// or grpcs://',
      helpValue: 'URL',
    }),
    'tls-cert': Flags.string({ summary: 'Serve HTTPS with this PEM certificate', helpValue: 'PATH' }),
    'tls-key': Flags.string({ summary: "The certificate's PEM key", helpValue: 'PATH' }),
    'basic-auth-file': Flags.string({
      summary: 'Require a login. The file has a USER:PASSWORD on each line',
      helpValue: 'PATH',
    }),
    'bearer-token-file': Flags.string({ summary: 'Require a token. The file has one on each line', helpValue: 'PATH' }),
    user: Flags.string({
      summary: 'Become this user, with no capabilities, once the devices are open',
      helpValue: 'NAME',
      env: 'LANESCOPE_USER',
    }),
    ...samplingFlags(),
  };

  async run(): Promise<void> {
    const stopped = stopRequested();
    const { flags } = await this.parse(Serve);
    const options = resolveOptions(flags, { interval: '100' });
    const tcpPort = options.ports?.find((port) => port >= LOWEST_TCP_PORT);
    if (tcpPort) throw new UsageError(`--port chooses switch ports. For TCP port ${tcpPort}, use --listen ${tcpPort}.`);
    const account = flags.user === undefined ? undefined : accountToBecome(flags.user);
    const choices = await chooseServeSinks(flags, options.sinks);
    await sampleInto([...choices, eventLog], {
      options,
      until: () => stopped,
      batchesOf: account && ((session) => asUser(account, session, options)),
    });
  }
}
