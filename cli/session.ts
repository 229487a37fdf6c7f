import { connect, type Fleetwright } from '../client/index.ts';

/** Connects to Temporal for as long as `work` takes. */
export async function withClient<T>(work: (client: Fleetwright) => Promise<T>, env = process.env): Promise<T> {
  const client = await connect({ env });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}
