import type { Dimension, TensorInfo } from 'weftnn';

const rounded = (value: number, digits: number) => String(Number(value.toPrecision(digits)));
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** It never rounds before the point, and a rounded value keeps its last zeros, so that it can't pass for an exact one. */
export function formatNumber(value: number, digits = 5): string {
  if (Number.isSafeInteger(value) || !Number.isFinite(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e9) return Number(value.toPrecision(digits - 1)).toExponential();
  const text = value.toPrecision(Math.max(digits, size.toFixed().length + 1));
  return Math.fround(Number(text)) === Math.fround(value) ? String(Number(text)) : text;
}

export const formatCount = (count: number) => compact.format(count);
export const formatMs = (ms: number) => `${ms > 0 && ms < 100 ? ms.toPrecision(ms < 0.1 ? 2 : 3) : ms.toFixed()} ms`;
export const plural = (count: number, noun: string) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export function formatBytes(bytes: number): string {
  if (bytes < 1e3) return `${bytes} B`;
  return bytes < 1e6 ? `${rounded(bytes / 1e3, 3)} KB` : `${rounded(bytes / 1e6, 3)} MB`;
}

export function formatShape(shape: readonly Dimension[]): string {
  return shape.map((size) => (size === -1 ? '?' : size)).join('×') || 'scalar';
}

export function formatInfo({ type, shape, hasRank }: TensorInfo): string {
  return hasRank === false ? type : `${type} ${formatShape(shape)}`;
}
