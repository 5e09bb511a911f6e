// `node read-back.js PATH`: audits a recording or a history.

import { openExcerpt } from '../support/history.js';
import { Audit } from './audit-sink.js';

const audit = new Audit({ live: false });
const excerpt = await openExcerpt(process.argv[2]);
for await (const batch of excerpt) audit.write(batch);
audit.close();
if (excerpt.recording.notice) console.error(excerpt.recording.notice);
