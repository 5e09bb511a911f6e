// The kubelet names its log folders after pods and containers, so these need no API client.

import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Labels } from '../../model/table.js';
import { entriesOf } from '../../pci/sysfs.js';
import { reasonOf } from '../../support/errors.js';

/** What is left of a container's id when the kubelet cuts a link's name to 255 characters must be this long. */
const MIN_ID_LENGTH = 6;

export class PodNames {
  constructor(
    private readonly folder = '/var/log/pods',
    private readonly notice: (message: string) => void = () => undefined,
  ) {}

  /** Adds `namespace`, `pod` and `container` to the labels of each process in a pod, as far as the folders tell. */
  complete(processes: readonly Partial<Labels>[]): Labels[] {
    if (!processes.some(({ pod_uid }) => pod_uid)) return processes as Labels[];
    const pods = this.listPods();
    const links = entriesOf(resolve(this.folder, '../containers'));
    return processes.map((labels) => {
      // NAMESPACE_POD_UID. No name in Kubernetes has an underscore.
      const entry = pods.find((name) => name.split('_').at(2) === labels.pod_uid);
      if (labels.pod_uid === undefined || entry === undefined) return labels as Labels;
      const [namespace, pod] = entry.split('_');
      const containers = entriesOf(join(this.folder, entry));
      const isOurs = (name: string): boolean => hasLink(links, `${pod}_${namespace}_${name}-`, labels.container_id);
      const container = containers.length === 1 ? containers[0] : containers.find(isOurs);
      return { ...labels, namespace, pod, ...(container && { container }) };
    });
  }

  private listPods(): string[] {
    try {
      return readdirSync(this.folder);
    } catch (error) {
      this.notice(`Pods go without names: cannot read ${this.folder}: ${reasonOf(error)}. Mount it, or set --pod-logs`);
      return [];
    }
  }
}

/** A link to a container's log is named POD_NAMESPACE_CONTAINER-ID.log. */
function hasLink(links: readonly string[], prefix: string, id = ''): boolean {
  return links.some((link) => {
    const linkedId = link.slice(prefix.length, -'.log'.length);
    return link.startsWith(prefix) && linkedId.length >= MIN_ID_LENGTH && id.startsWith(linkedId);
  });
}
