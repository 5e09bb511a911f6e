// The files that serve follows while it runs. Each change must take effect, and no bad one may.

import assert from 'node:assert/strict';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificate } from '../support/certificate.js';
import { eventually, lanescope } from '../support/cli.js';
import { tempFolder } from '../support/files.js';

const ABSENT_DISK = '0000:77:00.0';

export class ReloadedFiles {
  #folder = tempFolder();
  #certificates = ['first', 'second'].map((name) => ({ name, ...makeCertificate(name) }));
  flags = ['tls-cert', 'tls-key', 'expect'].flatMap((flag) => [`--${flag}`, join(this.#folder, flag)]);

  async prepare(machine) {
    const path = join(this.#folder, 'expect');
    const { stderr } = await lanescope(['doctor', ...machine.flags, '--save-expected', path]);
    assert.ok(existsSync(path), stderr);
    this.expected = readFileSync(path, 'utf8');
    this.#putCertificate(this.#certificates[0]);
  }

  #put(flag, text) {
    writeFileSync(join(this.#folder, 'new'), text);
    renameSync(join(this.#folder, 'new'), join(this.#folder, flag));
  }

  #putCertificate({ cert, key }) {
    this.#put('tls-cert', cert);
    this.#put('tls-key', key);
  }

  troubles(serve) {
    const certificates = this.#certificates;
    const hangUp = () => serve.child.kill('SIGHUP');
    const presents = ({ name }) => serve.until((scrape) => assert.equal(scrape.certificate, name));
    const renew = async (then) => {
      this.#putCertificate(certificates.reverse()[0]);
      then?.();
      await presents(certificates[0]);
    };
    const refuses = async (what) => {
      const before = serve.stderr.length;
      hangUp();
      await eventually(() => serve.stderr.includes(`Could not reload ${what}`, before));
    };
    const finds = (count, since = 0) =>
      serve.until((scrape) => {
        assert.ok(scrape.value('lanescope_doctor_last_check_timestamp_seconds') > since, 'the node is checked no more');
        assert.equal(
          scrape.all('lanescope_doctor_findings', { check: 'device-missing', device: ABSENT_DISK }).length,
          count,
        );
      });

    return {
      'certificate renewed': () => renew(),
      'expected file changed, spoilt and restored': async () => {
        this.#put('expect', `${this.expected}disk ${ABSENT_DISK} 0000:70:01.0/00.0 any\n`);
        await finds(1);
        this.#put('expect', `${this.expected}what\n`);
        await refuses('the expected file');
        await finds(1, Date.now() / 1000);
        this.#put('expect', this.expected);
        hangUp();
        await finds(0);
      },
      'certificate with a wrong key, then SIGHUP with the right one': async () => {
        this.#put('tls-cert', certificates[1].cert);
        await refuses('the certificate');
        await presents(certificates[0]);
        await renew(hangUp);
      },
    };
  }
}
