import { join } from 'node:path';
import { readTexts } from '../../native/read-files.js';
import { generationOf, parseLink } from '../../pci/link.js';
import type { PortState } from './port-state.js';

/**
 * The library reads the upstream link from config space, which a sampler that has dropped root can no longer see.
 * Anyone may ask sysfs, though only once a batch rather than on every tick.
 */
export class UpstreamLink {
  private readonly paths: readonly string[];
  private isReading = false;

  constructor(sysfs: string, address: string) {
    this.paths = ['current_link_speed', 'current_link_width'].map((file) =>
      join(sysfs, 'bus/pci/devices', address, file),
    );
  }

  lendTo(port: PortState): void {
    if (this.isReading) return;
    this.isReading = true;
    void readTexts(this.paths).then(([speed, width]) => {
      port.lendLink(generationOf(parseLink(speed, width)), Number(width));
      this.isReading = false;
    });
  }
}
