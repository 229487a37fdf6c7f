import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { API_PORT } from '../names.ts';

const ATTEMPTS = 50;

/**
 * Takes a /16 of loopback addresses that no other sandbox has, and gives its first two octets. The claim is a listener
 * at the range's first address, which is never handed out, so it ends with this process.
 */
export async function claimLoopbackRange(): Promise<{ prefix: string; release(): void }> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const prefix = `127.${randomInt(2, 255)}`;
    const claim = createServer((socket) => socket.destroy()).unref();
    const error = await new Promise<NodeJS.ErrnoException | void>((resolve) => {
      claim.once('error', resolve).listen(API_PORT, `${prefix}.0.0`, resolve);
    });
    if (!error) return { prefix, release: () => void claim.close() };
    if (error.code !== 'EADDRINUSE') {
      throw new Error(`An empty sandbox needs all of 127.0.0.0/8 on loopback, as Linux has it: ${error.message}`);
    }
  }
  throw new Error(`An empty sandbox needs port ${API_PORT}, and another program listens on it at every address.`);
}
