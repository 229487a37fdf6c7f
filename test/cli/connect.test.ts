import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/client/index.ts';

test('a broken Temporal profile is reported without the key that it holds', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-profile-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const profile = join(dir, 'temporal.toml');
  await writeFile(profile, '[profile.default]\napi_key = "s3cret\n');

  const env = { TEMPORAL_ADDRESS: '127.0.0.1:0', TEMPORAL_CONFIG_FILE: profile };
  const error = await connect({ env }).catch((error: unknown) => error);

  expect(inspect(error)).not.toContain('s3cret');
  expect(error).toMatchObject({ type: 'TemporalUnavailable', message: expect.stringContaining('Invalid TOML') });
});

test('a key file that cannot be read is reported without its name, which may be the key', async () => {
  const env = { TEMPORAL_ADDRESS: '127.0.0.1:0', TEMPORAL_CONFIG_FILE: devNull, TEMPORAL_API_KEY_FILE: 's3cret' };
  await expect(connect({ env })).rejects.toThrow(
    "Temporal's settings cannot be read: a file that they name gave ENOENT.",
  );
});
