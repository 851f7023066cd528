#!/usr/bin/env node
import { createRequire } from 'node:module';
import { WeftError } from '../index.js';
import { bench } from './bench.js';
import { type Command, UsageError, helpFor, parseCommandLine } from './command.js';
import { compare } from './compare.js';
import { compile } from './compile.js';
import { convert } from './convert.js';
import { inspect } from './inspect.js';
import { run } from './run.js';
import { print, printError, showStatus, table, toJson } from './terminal.js';

const COMMANDS = new Map<string, Command>(Object.entries({ inspect, run, bench, compare, convert, compile }));

const overview = () => [
  'Usage: weftnn COMMAND MODEL [options]',
  '',
  ...table([...COMMANDS].map(([name, { summary }]) => [name, summary])),
  '',
  'MODEL is the path or URL of a TFLite, ONNX, Arm NN or .weft file. `weftnn COMMAND --help` lists the options.',
  'The exit status is 0 for success, 1 for a failure, 2 for a wrong command line, and 3 if compare finds a difference.',
];

async function main([name = '', ...args]: string[]): Promise<void> {
  if (name === 'help' && args[0]) return main([args[0], '--help']);
  if (['help', '--help', '-h'].includes(name)) return print(overview());
  if (name === '--version') {
    return print([(createRequire(import.meta.url)('../../package.json') as { version: string }).version]);
  }
  const command = COMMANDS.get(name);
  if (!command) {
    const problem = name ? `there is no command '${name}'` : 'give a command';
    throw new UsageError(`${problem}: ${[...COMMANDS.keys()].join(', ')} or --help`);
  }
  if (args.includes('--help') || args.includes('-h')) return print(helpFor(name, command));
  const [flags, operands] = parseCommandLine(name, command, args);
  const { json, lines, status = 0 } = await command.execute(flags, ...operands);
  showStatus('');
  process.exitCode = status;
  print(flags.json ? [toJson(json)] : lines);
}

const args = process.argv.slice(2);
main(args).catch((error: unknown) => {
  showStatus('');
  const message = error instanceof Error ? error.message : String(error);
  const code = error instanceof WeftError || error instanceof UsageError ? error.code : 'failed';
  process.exitCode = code === 'usage' ? 2 : 1;
  printError(message);
  if (args.includes('--json')) print([toJson({ error: { code, message } })]);
});
