import { WeftError } from '../index.js';

export const invalid = (problem: string) => new WeftError('invalid-argument', problem);

export const unsupported = (what: string, hint?: string) =>
  new WeftError('unsupported', `weftnn/ort doesn't offer ${what}${hint ? `: ${hint}` : ''}`);

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const badRun = (problem: string) => new WeftError('invalid-input', problem);
