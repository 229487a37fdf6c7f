// The report to share. It has no token and no address.
import { createRequire } from 'node:module';
import { endpoint, HETZNER } from './project.mjs';

const { version } = createRequire(import.meta.url)('../package.json');

export function reportOf({ results, skipped, ending, options }) {
  const row = ({ title, failure, seconds }) => `| ${title} | ${failure ? 'failed' : 'passed'} | ${seconds} s |`;
  const failures = [...results, ending].filter(({ failure }) => failure);
  const quoted = ({ title, failure }) => ['', `${title}:`, '', ...failure.split('\n').map((line) => `    ${line}`)];
  return [
    `## fleetwright ${version}, live suite, ${new Date().toISOString().slice(0, 10)}`,
    '',
    `Against ${endpoint === HETZNER ? 'Hetzner Cloud' : 'another endpoint than Hetzner Cloud'}, with ${options['control-plane']} control-plane host(s), from k3s ${options.from} to ${options.to}.`,
    '',
    '| Step | Outcome | Time |',
    '| --- | --- | --- |',
    ...results.map(row),
    ...skipped.map((title) => `| ${title} | not run | |`),
    row(ending),
    ...failures.flatMap(quoted),
  ]
    .join('\n')
    .replace(/\b\d{1,3}(\.\d{1,3}){3}\b/g, 'ADDRESS');
}
