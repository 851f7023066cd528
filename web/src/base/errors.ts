export type ErrorCode =
  | 'invalid-argument'
  | 'invalid-model'
  | 'invalid-network'
  | 'invalid-input'
  | 'invalid-state'
  | 'unsupported'
  | 'limit-exceeded'
  | 'out-of-memory'
  | 'gpu-failed'
  | 'read-failed'
  | 'wasm-unavailable'
  | 'aborted'
  | 'internal';

/** Every failure that weftnn reports. */
export class WeftError extends Error {
  // Node prints an uncaught error under its class's name, which minifying loses.
  static {
    Object.defineProperty(this, 'name', { value: 'WeftError' });
  }

  readonly code: ErrorCode;
  /** The names that `customOperators` must supply, if a model file was refused for its operators. */
  declare readonly unsupportedOperators?: readonly string[];

  constructor(
    code: ErrorCode,
    message: string,
    options?: { cause?: unknown; unsupportedOperators?: readonly string[] },
  ) {
    super(message, options);
    this.name = code === 'aborted' ? 'AbortError' : 'WeftError';
    this.code = code;
    if (options?.unsupportedOperators?.length) this.unsupportedOperators = options.unsupportedOperators;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A value as an error message shows it. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return `'${value.length > 40 ? `${value.slice(0, 40)}...` : value}'`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
}

export function wrongKind(what: string, expected: string, value: unknown, code: ErrorCode = 'invalid-argument') {
  return new WeftError(code, `${what} must be ${expected}, but is ${describe(value)}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** Refuses an option that doesn't exist, since a misspelt one would otherwise do nothing. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  if (!isRecord(options)) throw wrongKind('the options', 'an object', options);
  for (const key in options) {
    if (!known.includes(key)) {
      throw new WeftError('invalid-argument', `there is no option '${key}' here, only ${known.join(', ')}`);
    }
  }
  const { signal } = options;
  if (signal !== undefined && !(isRecord(signal) && 'aborted' in signal)) {
    throw wrongKind("the option 'signal'", 'an AbortSignal', signal);
  }
}

export function checkCount(value: unknown, what: string): void {
  if (!Number.isInteger(value) || (value as number) < 1) throw wrongKind(what, 'a whole number from 1 up', value);
}
