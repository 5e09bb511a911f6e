import { Command } from '@oclif/core';
import { unknownVariables } from '../settings/unknown-variables.js';
import { codeOf, Failure, messageOf } from '../support/errors.js';
import { outliveStandardError } from '../support/journal.js';
import { warn } from '../support/text.js';
import { keepIgnoringSignals } from './signals.js';

/** oclif's complaint about the command line, without the advice that it appends. */
function causeOf({ message }: Error): string {
  const missing = /^Missing 1 required arg:\s+(\w+)\s+(.+)/.exec(message);
  if (missing) return `Missing ${missing[1].toUpperCase()}: ${missing[2].toLowerCase()}`;
  return message.replace(/\.?\s*See more help with --help/, '');
}

/** Ends every failure with one line and the documented exit status. */
export abstract class BaseCommand extends Command {
  protected override init(): Promise<unknown> {
    process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : 1));
    outliveStandardError();
    keepIgnoringSignals();
    for (const line of unknownVariables()) warn(line);
    return super.init();
  }

  protected override catch(error: Error & { oclif?: { exit?: number } }): Promise<void> {
    const isUsage = error.oclif?.exit === 2;
    const help = `. See "lanescope ${String(this.id).replace(':', ' ')} --help".`;
    warn(isUsage ? causeOf(error) + help : messageOf(error), 'error');
    process.exitCode = error instanceof Failure ? error.exitStatus : isUsage ? 2 : 1;
    return Promise.resolve();
  }

  protected override finally(): Promise<void> {
    // A sink or driver that is stuck must not keep a finished command alive.
    setTimeout(() => process.stdout.write('', () => process.exit()), 100).unref();
    return Promise.resolve();
  }
}
