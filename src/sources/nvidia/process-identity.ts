import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Labels } from '../../model/table.js';
import { readTexts } from '../../native/read-files.js';
import { entriesOf } from '../../pci/sysfs.js';
import { PodNames } from './pod-names.js';

/** The kernel gives the first pid namespace this fixed number. */
const HOST_NAMESPACE = 'pid:[4026531836]';

const MAX_ANCESTORS = 32;

const CGROUP_PATTERNS = {
  // From 26.05 on, a job's folder has its SLUID in place of its number.
  slurm_job: /slurm.*?\/(?:job_(?=\d)|(?=s[\dA-Z]{13}\/))(\d+|s\w+)/,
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

  constructor(
    private readonly procfs: string,
    private readonly pods = new PodNames(),
  ) {
    this.isInHostNamespace = linkAt(join(procfs, 'self/ns/pid')) === HOST_NAMESPACE;
  }

  async labelsOf(pids: readonly number[]): Promise<Labels[]> {
    const known = pids.filter((pid) => this.isInHostNamespace || this.isHostGpuUser(pid));
    const paths = known.flatMap((pid) => ['comm', 'cgroup'].map((file) => join(this.procfs, String(pid), file)));
    const texts = paths.length > 0 ? await readTexts(paths) : [];
    const labels = new Map<number, Labels>();
    const jobs = new Map<string, string>();
    for (const [index, pid] of known.entries()) {
      const [name, cgroup = ''] = texts.slice(index * 2, index * 2 + 2);
      const workload: Record<string, string> = { ...workloadOf(cgroup) };
      if ('slurm_job' in workload && workload.slurm_job.startsWith('s')) {
        const sluid = workload.slurm_job;
        workload.slurm_job = jobs.get(sluid) ?? (await this.jobNumberOf(pid, sluid)) ?? sluid;
        jobs.set(sluid, workload.slurm_job);
      }
      labels.set(pid, { ...(name && { process: name }), ...workload });
    }
    return this.pods.complete(pids.map((pid) => ({ pid: String(pid), ...labels.get(pid) })));
  }

  /** A job's processes descend from a slurmstepd, which is in the step's `slurm` cgroup and has the job in its title. */
  private async jobNumberOf(pid: number, sluid: string): Promise<string | undefined> {
    const stepDaemon = new RegExp(`/${sluid}/step_[^/]+/slurm$`, 'm');
    let ancestor: string | undefined = String(pid);
    for (let depth = 0; depth < MAX_ANCESTORS && ancestor !== undefined; depth++) {
      const folder: string = join(this.procfs, ancestor);
      const [cgroup = '', status = ''] = await readTexts([join(folder, 'cgroup'), join(folder, 'status')]);
      if (stepDaemon.test(cgroup))
        return /^slurmstepd: \[(\d+)\./.exec((await readTexts([join(folder, 'cmdline')]))[0] ?? '')?.[1];
      ancestor = /^PPid:\s*([1-9]\d*)$/m.exec(status)?.[1];
    }
    return undefined;
  }

  /** With the host's procfs mounted in a container, a process that has a GPU open is the one that NVML means. */
  private isHostGpuUser(pid: number): boolean {
    if (linkAt(join(this.procfs, '1/ns/pid')) !== HOST_NAMESPACE) return false;
    const folder = join(this.procfs, String(pid), 'fd');
    return entriesOf(folder).some((descriptor) => linkAt(join(folder, descriptor))?.startsWith('/dev/nvidia'));
  }
}
