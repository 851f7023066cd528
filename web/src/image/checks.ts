import { WeftError } from '../index.js';

export function check(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new WeftError('invalid-argument', problem);
}

/** For what is left of the options once the known ones are taken out. */
export function refuseOthers(others: object, prefix = ''): void {
  for (const name in others) check(false, `there is no option '${prefix}${name}' here`);
}

export function checkChoice(name: string, value: unknown, choices: readonly unknown[]): void {
  check(choices.includes(value), `the option '${name}' must be one of ${choices.join(', ')}, but is ${String(value)}`);
}

export const isSize = (value: unknown): value is number => Number.isInteger(value) && (value as number) > 0;

/** Red, green, blue and perhaps alpha, each from 0 to 255. */
export type Color = readonly number[];

export function checkColor(name: string, color: Color, lengths: number[]): void {
  const isColor = Array.isArray(color) && lengths.includes(color.length) && color.every((c) => c >= 0 && c <= 255);
  check(isColor, `a color in the option '${name}' must be ${lengths.join(' or ')} numbers from 0 to 255`);
}
