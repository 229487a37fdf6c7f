// etcd's HTTP/JSON gateway. It gives 64-bit numbers as text, and leaves out whatever is zero, false or empty.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../programs/ports.ts';

export interface ListedMember {
  ID: string;
  /** A member that has never started has neither a name nor client URLs. */
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

export interface MemberStatus {
  header: { member_id: string };
  leader?: string;
  raftAppliedIndex?: string;
  errors?: string[];
}

interface Calls {
  'cluster/member/list': [object, { members: ListedMember[] }];
  'cluster/member/add': [{ peerURLs: string[]; isLearner: true }, object];
  'cluster/member/promote': [{ ID: string }, object];
  'cluster/member/remove': [{ ID: string }, object];
  'maintenance/status': [object, MemberStatus];
  'kv/range': [{ key: string }, object];
}

/** Throws etcd's own message if it refuses. */
export async function callEtcd<P extends keyof Calls>(
  port: number,
  path: P,
  body: Calls[P][0],
  timeoutMs = 5000,
): Promise<Calls[P][1]> {
  const options = { host: LOOPBACK, port, method: 'POST', path: `/v3/${path}`, signal: AbortSignal.timeout(timeoutMs) };
  const content = await new Promise<string>((resolve, reject) => {
    request(options, (response) => resolve(text(response)))
      .on('error', reject)
      .end(JSON.stringify(body));
  });
  const reply = JSON.parse(content) as Calls[P][1] & { code?: number; message?: string };
  if (reply.code !== undefined) throw new Error(reply.message);
  return reply;
}
