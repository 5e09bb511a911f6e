// The pages under docs/ that are made from the code.

import { aliasesText, listFields } from '../dist/src/tools/fields/catalog.js';

/** @typedef {import('@oclif/core').Command.Cached} Command */

const GENERATED = '<!-- Made by "npm run generate". Change the source, not this page. -->';

/** @type {(text: string) => string} */
const code = (text) => `\`${text}\``;

/** @type {(text: string) => string} */
const prose = (text) => text.replace(/[<*]/g, '\\$&');

/** @type {(header: string[], rows: string[][]) => string} */
const table = (header, rows) =>
  [header, header.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

/** @returns {Promise<string>} */
export async function metricsPage() {
  const entries = await listFields();
  const groups = [...new Set(entries.map(({ sources }) => sources.join(', ')))];
  const sections = groups.flatMap((group) => {
    const rows = entries
      .filter(({ sources }) => sources.join(', ') === group)
      .map(({ field }) => [
        code(field.name) + (field.hidden ? ' †' : ''),
        field.kind,
        field.kind === 'info' ? '' : field.unit,
        field.module ?? '',
        field.labels.join(', '),
        prose(field.help),
        aliasesText(field, '`'),
      ]);
    return [`## ${group}`, table(['Name', 'Kind', 'Unit', 'Module', 'Labels', 'Meaning', 'In other tools'], rows)];
  });
  return [
    '# Metrics',
    GENERATED,
    'Every field, by the sources that have it. `lanescope fields` tells which of them a machine has, and why it lacks the others.',
    '`--source` and `--module` choose fields, and those marked † also need `--all-fields`. The labels `switch` and `device` hold PCI addresses. A value that was not measured is absent, never zero. Units are base units, so they may differ from those of the same field in another tool.',
    ...sections,
  ].join('\n\n');
}

/** @type {(flag: Command['flags'][string]) => string[]} */
function flagRow(flag) {
  const value = flag.type === 'option' ? ` ${flag.helpValue ?? flag.options?.join('|') ?? 'VALUE'}` : '';
  return [
    code(`${flag.char ? `-${flag.char}, ` : ''}--${flag.name}${value}`),
    prose(flag.summary ?? flag.description ?? ''),
  ];
}

/** @type {(flag: Command['flags'][string]) => boolean} */
const isSampling = ({ helpGroup }) => helpGroup === 'SAMPLING';

/** @type {(command: Command, sampling: string[]) => string[]} */
function commandSection({ id, summary, description, usage, args, flags, examples = [] }, sampling) {
  const name = id.replaceAll(':', ' ');
  const shown = Object.values(flags).filter(({ hidden }) => !hidden);
  const shared = shown.filter(isSampling).map((flag) => flag.name);
  const named = Object.values(args).map((arg) => ({ ...arg, name: arg.name.toUpperCase() }));
  const words = [
    name,
    ...named.map((arg) => (arg.required ? arg.name : `[${arg.name}]`)),
    shown.length > 0 && '[FLAGS]',
  ];
  const rows = [
    ...named.map((arg) => [code(arg.name), prose(arg.description ?? '')]),
    ...shown.filter((flag) => !isSampling(flag)).map(flagRow),
  ];
  const some = shared.map((flag) => code(`--${flag}`)).join(', ');
  const lines = examples.map((example) => (typeof example === 'string' ? example : example.command));
  return [
    `## ${name}`,
    [usage ?? words.filter(Boolean).join(' ')]
      .flat()
      .map((line) => code(`lanescope ${line}`))
      .join(' or '),
    prose(`${summary}. ${description ?? ''}`),
    rows.length > 0 ? table(['Takes', 'Meaning'], rows) : '',
    shared.length > 0 ? `[Sampling flags](#sampling-flags): ${shared.length === sampling.length ? 'all' : some}.` : '',
    lines.length > 0 ? ['```sh', ...lines, '```'].join('\n') : '',
  ].filter(Boolean);
}

/** @type {(all: Command[]) => string} */
export function commandsPage(all) {
  const commands = all.filter(({ hidden }) => !hidden).sort((a, b) => (a.id < b.id ? -1 : 1));
  const sampling = commands
    .map(({ flags }) => Object.values(flags).filter(isSampling))
    .reduce((most, flags) => (flags.length > most.length ? flags : most));
  const names = sampling.map(({ name }) => name);
  const index = commands.map(({ id, summary = '' }) => [
    `[${id.replaceAll(':', ' ')}](#${id.replaceAll(':', '-')})`,
    prose(summary),
  ]);
  return [
    '# Commands',
    GENERATED,
    table(['Command', 'Does'], index),
    "The exit status is 0 for success, 1 for a failure, a fault that `doctor` found or a regression that `compare` found, and 2 for wrong usage. With `-- APP`, it is the application's own, unless that is 0 and nothing was measured or written.",
    'Summaries, analyses and findings fit the terminal. In a pipe their lines stay whole, unless `COLUMNS` gives a width.',
    '## Sampling flags',
    'The commands and both nsys plugins share these. Each also reads `LANESCOPE_<NAME>`, such as `LANESCOPE_H3P_LIBRARY`. An unknown variable, such as `LANESCOPE_INTERVALL`, is ignored, with a line that names the likely one. Lists take commas or repeats, and names ignore letter case.',
    table(['Flag', 'Meaning'], sampling.map(flagRow)),
    ...commands.flatMap((command) => commandSection(command, names)),
  ].join('\n\n');
}
