// The name or the address in a URL, without the brackets of IPv6.

export function hostOfUrl(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, '');
}
