import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** The folders that each folder may import. See docs/architecture.md. */
const mayImport = {
  contract: [],
  domain: ['contract'],
  http: ['contract'],
  kubernetes: ['contract', 'domain', 'http'],
  state: ['contract', 'domain', 'http', 'kubernetes'],
  providers: ['contract', 'domain', 'http'],
  activities: ['contract', 'domain', 'http', 'kubernetes', 'state', 'providers', 'client'],
  workflows: ['contract'],
  client: ['contract'],
  worker: ['contract', 'domain', 'http', 'kubernetes', 'state', 'providers', 'activities', 'workflows', 'client'],
  sandbox: [],
};
const folders = [...Object.keys(mayImport), 'cli'];
const withoutTemporal = ['contract', 'domain', 'http', 'kubernetes', 'state', 'providers'];

const importDirections = Object.entries(mayImport).map(([folder, allowed]) => {
  const patterns = folders
    .filter((other) => other !== folder && !allowed.includes(other))
    .map((other) => ({
      // A dry run prints the steps that a workflow executes, so activities may use the workflows' pure functions.
      regex: `^(\\.\\./)+${other}/${folder === 'activities' && other === 'workflows' ? '(?!decisions/)' : ''}`,
      message: `${folder}/ may not import ${other}/.`,
    }));
  if (folder === 'activities')
    patterns.push({ regex: '/providers/hetzner/', message: 'Activities know only the interface Provider.' });
  if (withoutTemporal.includes(folder))
    patterns.push({ regex: '^@temporalio/', message: `${folder}/ knows nothing of Temporal.` });
  return { files: [`${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

export default defineConfig(
  { ignores: ['dist'] },
  { languageOptions: { globals: globals.node } },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: folders.map((folder) => `${folder}/**/*.ts`),
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  importDirections,
);
