import { UsageError } from '../support/errors.js';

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
