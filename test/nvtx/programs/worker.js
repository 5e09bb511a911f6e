import { workerData as name } from 'node:worker_threads';
import { counter, domain, nameThread } from 'lanescope/nvtx';

nameThread(`worker ${name}`);
domain('shared').mark(`${name} begins`, { category: name });
domain('shared').range(name, () => counter(`done by ${name}`).set(1), { category: 'common' });
