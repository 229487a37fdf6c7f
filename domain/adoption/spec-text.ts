// A draft as a commented YAML file.
import { Document, isMap, isScalar, type Scalar, visit } from 'yaml';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { capped } from '../../contract/text/words.ts';
import type { Draft } from './draft.ts';

const WIDTH = 110;
const HELP = new Map([
  ['k3s.server', 'Where new hosts join.'],
  ['k3s.cloudProvider', "The cluster runs without Hetzner's cloud controller."],
  ['k3s.privateInterface', 'The hosts set neither node-ip nor flannel-iface from the private network.'],
  ['limits.hosts', 'The most hosts in all pools together.'],
  ['limits.monthlyCost', "The most that they may cost a month, net, in the project's currency."],
  ['limits.change', 'An apply that moves the counts by more hosts than this needs --approve.'],
  ['serverTypes', 'In order of preference. List a second for when the first is sold out.'],
  ['image', 'For new hosts. Adopted ones count as running it, until you change it.'],
  ['startupTaints', 'The hosts registered with these. Cilium lifts them, and a new host counts only after that.'],
  ['serverLabels', 'Firewalls and load balancers may select on these.'],
  ['k3sConfig', 'The settings of the running agents, less those that differ by host.'],
]);
const CONTROL_PLANE_HELP = new Map([
  ['limits.hosts', 'The most hosts in all pools and the control plane together.'],
  [
    'k3sConfig',
    'The settings of the running servers, less those that differ by host. k3s refuses a server whose networking differs.',
  ],
  ['loadBalancer', 'Each new member enters it once it votes.'],
]);

/** Comments quote the cluster. The library would let a carriage return or a line separator end one. */
function comment(lines: readonly string[]): string {
  const wrapping = new RegExp(`(?=.{${WIDTH + 1}})(.{1,${WIDTH}}) `, 'g');
  return lines
    .flatMap((line) =>
      line
        .replace(/[\p{C}\p{Z}]/gu, ' ')
        .replace(wrapping, '$1\n  ')
        .split('\n'),
    )
    .map((line) => ` ${line}`.trimEnd())
    .join('\n');
}

function keyAt(document: Document, path: readonly string[]): Scalar | undefined {
  const parent = path.length > 1 ? document.getIn(path.slice(0, -1), true) : document.contents;
  const keys = isMap(parent) ? parent.items.map(({ key }) => key) : [];
  return keys.filter((key) => isScalar(key)).find(({ value }) => value === path.at(-1));
}

function commentsOf({ spec, hosts, notes }: Draft): { path: string[]; text: string }[] {
  const helpAt = (help: ReadonlyMap<string, string>, parent: string[]): { path: string[]; text: string }[] =>
    [...help]
      .filter(([key]) => key.includes('.') === (parent.length === 0))
      .map(([key, text]) => ({ path: [...parent, ...key.split('.')], text }));
  const help = spec.controlPlane ? new Map([...HELP, ...CONTROL_PLANE_HELP]) : HELP;
  return [
    ...Object.entries(hosts).map(([pool, names]) => ({
      path: spec.controlPlane && pool === CONTROL_PLANE ? ['controlPlane'] : ['pools', pool],
      text: `Hosts: ${capped(names) || 'none'}`,
    })),
    ...helpAt(help, []),
    ...helpAt(help, ['controlPlane']),
    ...Object.keys(spec.pools).flatMap((pool) => helpAt(HELP, ['pools', pool])),
    ...notes.map(({ path, text }) => ({ path, text: `CHECK: ${text}` })),
  ];
}

export function specText(draft: Draft): string {
  // Anchors would tie pools together that the operator may want to edit one by one.
  const document = new Document(draft.spec, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every((item) => isScalar(item) && /^[\w.-]+$/.test(String(item.value)));
    },
  });
  document.commentBefore = comment([
    `Written by \`fleetwright init\`${draft.tool ? ` from a cluster that ${draft.tool} built` : ''}. docs/spec.md explains every field.`,
    ...(draft.handover.length > 0 ? ['', 'Before you adopt these hosts:'] : []),
    ...draft.handover.map((step) => `- ${step}`),
  ]);
  for (const { path, text } of commentsOf(draft)) {
    const key = keyAt(document, path);
    if (key) key.commentBefore = [key.commentBefore, comment([text])].filter(Boolean).join('\n');
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
