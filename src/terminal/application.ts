import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { constants as osConstants } from 'node:os';
import { isatty } from 'node:tty';
import { builtPath } from '../native/load.js';
import { onPath } from '../nsys/locations.js';
import { Failure, UsageError } from '../support/errors.js';
import { ignoredSignals } from './signals.js';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function checkApplication(program: string): void {
  if (!(program.includes('/') ? [program] : onPath(program)).some(isProgram)) {
    throw new Failure(`Cannot run "${program}": there is no such program, or it is not executable.`);
  }
}

/** Runs a program on our terminal, and gives its exit status as a shell would. We outlive it, to finish our part. */
export async function runApplication(command: readonly string[], env = process.env): Promise<number> {
  const ignored = ignoredSignals();
  const [program, ...args] = ignored ? [builtPath('lanescope-exec'), ignored.toString(16), ...command] : command;
  const child = spawn(program, args, { env: { ...env, LANESCOPE_IGNORED_SIGNALS: undefined }, stdio: 'inherit' });
  // A terminal sends Ctrl-C to the child by itself, and a second SIGINT would make some programs give up their output.
  const pass = (signal: NodeJS.Signals): void => {
    if (signal !== 'SIGINT' || ![0, 1, 2].some(isatty)) child.kill(signal);
  };
  // A hang-up reaches the child by itself too.
  const outlive = (): void => undefined;
  process.on('SIGINT', pass).on('SIGTERM', pass).on('SIGHUP', outlive);
  try {
    const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    return status ?? 128 + osConstants.signals[signal];
  } finally {
    process.off('SIGINT', pass).off('SIGTERM', pass).off('SIGHUP', outlive);
  }
}

export function misplacedApplication(command: string): UsageError {
  return new UsageError(`Name the application after "--", as in: lanescope ${command} -- ./my_app`);
}

/** A command's own arguments, and the application after `--`, if there is a `--`. */
export function splitApplication(argv: readonly string[]): { own: string[]; application?: string[] } {
  const at = argv.indexOf('--');
  return at < 0 ? { own: [...argv] } : { own: argv.slice(0, at), application: argv.slice(at + 1) };
}

/** Sets apart the long options that are not among `known`, with the words that follow them. */
export function splitForeignOptions(
  argv: readonly string[],
  known: readonly string[],
): { own: string[]; foreign: string[] } {
  const own: string[] = [];
  const foreign: string[] = [];
  let into = own;
  for (const word of argv) {
    if (word.startsWith('-'))
      into = word.startsWith('--') && !known.includes(word.slice(2).split('=')[0]) ? foreign : own;
    into.push(word);
  }
  return { own, foreign };
}
