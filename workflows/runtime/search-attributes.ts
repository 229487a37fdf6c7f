// Keeps a run's search attributes up to date, so that it is found under every host that it has touched.
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import {
  CancellationScope,
  ParentClosePolicy,
  startChild,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Registration } from '../../contract/activities/protocol.ts';
import { HOST_LINK_WORKFLOW, type RegisteredAttributes, SEARCH_ATTRIBUTES } from '../../contract/names.ts';
import type { Phase, Status } from '../../contract/status.ts';
import { escapeMarkdown } from '../../contract/text/status-text.ts';

/** Temporal refuses a value of more than 2 KiB, and the run would stall. */
const MOST_LIST_BYTES = 1900;
/** With the host's name, the ID stays within the 255 characters of Temporal's SQL schema. */
const LONGEST_ID_PREFIX = 180;

const ACTING: Phase[] = [
  'converging',
  'creating',
  'fencing',
  'draining',
  'running-hooks',
  'shutting-down',
  'deleting',
  'rebooting',
  'rebuilding',
  'upgrading',
  'leaving-etcd',
];
const NODE_LIST = defineSearchAttributeKey(SEARCH_ATTRIBUTES.node, 'KEYWORD_LIST');

type Field = keyof typeof SEARCH_ATTRIBUTES;

export function keyword(field: Field): ReturnType<typeof defineSearchAttributeKey<'KEYWORD'>> {
  return defineSearchAttributeKey(SEARCH_ATTRIBUTES[field], 'KEYWORD');
}

const RELEASED: RegisteredAttributes = { cluster: 'KEYWORD', pool: 'KEYWORD', node: 'KEYWORD', phase: 'KEYWORD' };

export class SearchAttributes {
  #registered: RegisteredAttributes = {};
  // Both are carried over to a run that continues another.
  readonly #hosts = new Set(workflowInfo().typedSearchAttributes.get(NODE_LIST));
  #hasActed = workflowInfo().typedSearchAttributes.get(keyword('effect')) === 'acted';
  /** Hosts under which a child of this run is found. */
  readonly #linked = new Set(this.#hosts);
  #last = '';

  add(hosts: readonly string[], by: 'this-run' | 'a-child'): void {
    for (const host of hosts) {
      this.#hosts.add(host);
      if (by === 'a-child') this.#linked.add(host);
    }
  }

  upsert(status: Status, { attributes, searchable }: Registration): void {
    this.#registered = attributes ?? (searchable ? RELEASED : {});
    const { cluster, pool, node, phase, dryRun } = status;
    this.#hasActed ||= ACTING.includes(phase);
    const effect = dryRun ? 'dry-run' : this.#hasActed ? 'acted' : 'idle';
    const listed = this.#fitting([...new Set([...(node ? [node] : []), ...this.#hosts])]);
    const pairs = [
      ...this.#keywords({ cluster, pool, phase, effect }),
      ...(listed.length > 0 ? this.#nodeAttribute(listed) : []),
    ];
    const text = JSON.stringify(pairs);
    if (pairs.length > 0 && text !== this.#last) upsertSearchAttributes(pairs);
    this.#last = text;
    if (!this.#registered.node) return;
    for (const host of this.#hosts) if (!listed.includes(host) && !this.#linked.has(host)) this.#link(host, status);
  }

  #keywords(values: Partial<Record<Field, string | null>>): SearchAttributePair[] {
    return (Object.keys(values) as Field[]).flatMap((field) => {
      const value = values[field];
      return value && this.#registered[field] === 'KEYWORD' ? [{ key: keyword(field), value }] : [];
    });
  }

  #nodeAttribute(hosts: string[]): SearchAttributePair[] {
    return this.#registered.node === 'KEYWORD_LIST'
      ? [{ key: NODE_LIST, value: hosts }]
      : this.#keywords({ node: hosts[0] ?? null });
  }

  #fitting(hosts: string[]): string[] {
    if (this.#registered.node !== 'KEYWORD_LIST') return hosts.slice(0, 1);
    let bytes = 0;
    return hosts.filter((host) => (bytes += `"${host}",`.length) <= MOST_LIST_BYTES);
  }

  /** The run neither waits for the child nor fails with it. */
  #link(host: string, { cluster, pool }: Status): void {
    this.#linked.add(host);
    const { workflowId, workflowType } = workflowInfo();
    const start = (): Promise<unknown> =>
      startChild(HOST_LINK_WORKFLOW, {
        workflowId: `${workflowId.slice(0, LONGEST_ID_PREFIX)}/${host.slice(0, 63)}`,
        args: [host],
        parentClosePolicy: ParentClosePolicy.ABANDON,
        typedSearchAttributes: [...this.#keywords({ cluster, pool }), ...this.#nodeAttribute([host])],
        staticSummary: escapeMarkdown(`Lists this ${workflowType} under ${host}`),
      });
    CancellationScope.nonCancellable(start).catch(() => undefined);
  }
}
