// The record, in its ConfigMap.
import { stringify } from 'safe-stable-stringify';
import { LABEL } from '../../contract/stored/labels.ts';
import { readStored } from '../../contract/stored/read.ts';
import { type ClusterRecord, RECORD, RECORD_FORMAT, recordSchema } from '../../contract/stored/record.ts';
import { type Revision, REVISIONS_FORMAT, REVISIONS_KEY } from '../../contract/stored/revisions.ts';
import { CONFIG_MAPS } from '../../kubernetes/kinds.ts';
import type { Kube } from '../../kubernetes/kube.ts';
import type { StateStore } from '../store.ts';

function textOf(record: ClusterRecord): string {
  return stringify(RECORD_FORMAT.toStored(record));
}

function revisionsIn(text: string | undefined): Revision[] {
  const what = `The list of revisions (key ${REVISIONS_KEY} of ConfigMap kube-system/fleetwright)`;
  return text === undefined ? [] : readStored(REVISIONS_FORMAT.schema, text, what).revisions;
}

function revisionsText(revisions: Revision[]): string {
  return stringify(REVISIONS_FORMAT.toStored({ format: REVISIONS_FORMAT.latest, revisions }));
}

export function recordStore(kube: Kube): Pick<StateStore, 'readRecord' | 'swapRecord'> {
  const { namespace, name, key } = RECORD;
  return {
    async readRecord() {
      const map = await kube.get(CONFIG_MAPS, RECORD);
      if (!map) return undefined;
      const record = readStored(recordSchema, map.data[key], 'The record (ConfigMap kube-system/fleetwright)');
      return { record, version: map.resourceVersion, readRevisions: () => revisionsIn(map.data[REVISIONS_KEY]) };
    },

    async swapRecord(before, after, revisions) {
      const data = { [key]: textOf(after), ...(revisions && { [REVISIONS_KEY]: revisionsText(revisions) }) };
      const labels = { [LABEL.cluster]: after.cluster };
      if (!before) await kube.create(CONFIG_MAPS, { metadata: { namespace, name, labels }, data });
      else if (revisions || textOf(before.record) !== data[key])
        await kube.patch(CONFIG_MAPS, { namespace, name, resourceVersion: before.version }, { data });
    },
  };
}
