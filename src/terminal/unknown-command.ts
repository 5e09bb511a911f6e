import { type Hook, loadHelpClass } from '@oclif/core';
import { listed, warn } from '../support/text.js';

/** oclif joins the words before the first flag into one id, so a stray argument looks like an unknown command too. */
function explain(words: readonly string[], commands: readonly string[]): string {
  const typed = words.join(' ');
  const command = commands.find((each) => typed.startsWith(`${each} `));
  if (command) return `Unexpected argument: ${typed.slice(command.length + 1)}. See "lanescope ${command} --help".`;
  if (typed.startsWith('-')) return `Name a command before ${words[0]}. See "lanescope --help".`;
  return `Unknown command "${typed}". Choose from: ${listed(commands)}.`;
}

/** oclif's `command_not_found` hook. It also answers `lanescope help [COMMAND]`. */
const unknownCommand: Hook.CommandNotFound = async ({ id, config }) => {
  const words = id.split(':');
  const isHelp = words[0] === 'help';
  const asked = isHelp ? words.slice(1) : words;
  if (isHelp && (asked.length === 0 || (config.findCommand(asked.join(':')) ?? config.findTopic(asked.join(':'))))) {
    return new (await loadHelpClass(config))(config).showHelp(asked);
  }
  const commands = config.commands.filter(({ hidden }) => !hidden).map((command) => command.id.replaceAll(':', ' '));
  warn(explain(asked, commands.sort()));
  process.exitCode = 2;
};
export default unknownCommand;
