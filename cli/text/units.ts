import prettyMs from 'pretty-ms';

export function money(amount: number, currency: string): string {
  return `${amount.toFixed(2)} ${currency}`;
}

/** To two units at most, such as `3d 4h`. */
export function span(ms: number): string {
  return prettyMs(Math.max(1000, ms), { unitCount: 2, secondsDecimalDigits: 0 });
}
