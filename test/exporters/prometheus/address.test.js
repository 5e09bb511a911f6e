import assert from 'node:assert/strict';
import { parseAddress } from '../../../dist/exporters/prometheus/address.js';

describe('parseAddress', () => {
  it('takes addresses as people write them', () => {
    for (const [text, host, port] of [
      ['127.0.0.1:19400', '127.0.0.1', 19400],
      [' localhost : 80 ', 'localhost', 80],
      ['9000', '127.0.0.1', 9000],
      [':9000', undefined, 9000],
      ['[::1]:0', '::1', 0],
      ['HTTP://127.0.0.1:9000/metrics', '127.0.0.1', 9000],
    ]) {
      assert.deepEqual(parseAddress(text), { host, port }, text);
    }
  });

  it('refuses the rest, and names it', () => {
    for (const text of [
      '',
      'localhost',
      '127.0.0.1',
      'a:65536',
      'a:-1',
      'a:1.5',
      '::1:80',
      '[a]:80',
      'https://a:1',
      'a b:1',
    ]) {
      assert.throws(
        () => parseAddress(text),
        (error) => error.exitStatus === 2 && error.message.includes(`"${text}"`),
        text,
      );
    }
  });
});
