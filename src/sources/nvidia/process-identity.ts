import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Labels } from '../../model/table.js';
import { readTexts } from '../../native/read-files.js';
import { entriesOf } from '../../pci/sysfs.js';

/** The kernel gives the first pid namespace this fixed number. */
const HOST_NAMESPACE = 'pid:[4026531836]';

const CGROUP_PATTERNS = {
  slurm_job: /slurm.*?\/job_(\d+)/,
  pod_uid: /pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})\b/,
  container_id: /[-/:]([0-9a-f]{64})\b/,
};

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** The Slurm job, Kubernetes pod and container that the lines of /proc/PID/cgroup tell of. */
export function workloadOf(cgroup: string): Labels {
  const found = Object.entries(CGROUP_PATTERNS).flatMap(([label, pattern]) => {
    const id = pattern.exec(cgroup)?.[1];
    // systemd writes the dashes of a pod's UID as underscores.
    return id === undefined ? [] : [[label, id.replaceAll('_', '-')] as const];
  });
  return Object.fromEntries(found);
}

/**
 * Names processes by the pids that NVML gives. Those are the host's, or with some drivers our own namespace's.
 * Inside a container the same number may thus be another process, and then it gets no name.
 */
export class ProcessNames {
  readonly isInHostNamespace: boolean;

  constructor(private readonly procfs: string) {
    this.isInHostNamespace = linkAt(join(procfs, 'self/ns/pid')) === HOST_NAMESPACE;
  }

  async labelsOf(pids: readonly number[]): Promise<Labels[]> {
    const known = pids.filter((pid) => this.isInHostNamespace || this.isHostGpuUser(pid));
    const paths = known.flatMap((pid) => ['comm', 'cgroup'].map((file) => join(this.procfs, String(pid), file)));
    const texts = paths.length > 0 ? await readTexts(paths) : [];
    const labels = new Map(
      known.map((pid, index) => {
        const [name, cgroup = ''] = texts.slice(index * 2, index * 2 + 2);
        return [pid, { ...(name && { process: name }), ...workloadOf(cgroup) }];
      }),
    );
    return pids.map((pid) => ({ pid: String(pid), ...labels.get(pid) }));
  }

  /** With the host's procfs mounted in a container, a process that has a GPU open is the one that NVML means. */
  private isHostGpuUser(pid: number): boolean {
    if (linkAt(join(this.procfs, '1/ns/pid')) !== HOST_NAMESPACE) return false;
    const folder = join(this.procfs, String(pid), 'fd');
    return entriesOf(folder).some((descriptor) => linkAt(join(folder, descriptor))?.startsWith('/dev/nvidia'));
  }
}
