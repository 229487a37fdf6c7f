// Found from this module, so that they are right in an installed package too.
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../cli/main.js', import.meta.url));
export const RBAC_FILE = fileURLToPath(new URL('../../deploy/kubernetes/rbac.yaml', import.meta.url));
