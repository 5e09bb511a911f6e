import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const browserOnly = Object.keys(globals.browser).filter((name) => !(name in globals.node));

export default defineConfig(
  { ignores: ['dist', 'build'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      'no-restricted-imports': ['error', { name: 'node:console', message: 'Use warn(), which keeps text printable.' }],
    },
  },
  {
    // One compilation covers the report's page too, so the compiler knows the browser's globals everywhere.
    files: ['**/*.ts'],
    ignores: ['src/tools/report/page/**'],
    rules: { 'no-restricted-globals': ['error', ...browserOnly] },
  },
);
