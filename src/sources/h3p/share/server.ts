import { chownSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import type { Frames } from '../../../native/frames.js';
import { codeOf, Failure, messageOf } from '../../../support/errors.js';
import {
  decodeSubscribe,
  type Demand,
  encodeFrames,
  encodeHello,
  encodeRefusal,
  type Hello,
  MAX_CLIENT_MESSAGE,
  MessageReader,
  ProtocolError,
} from './protocol.js';

export const MAX_CLIENTS = 64;
/** A client with more than this waiting for it has stopped reading, and gets no more until it catches up. */
const MAX_UNSENT_BYTES = 512 * 1024;
const SUBSCRIBE_MS = 2000;

export interface Offer {
  readonly hello: Hello;
  /** Called just before the set of subscribers changes, and just after. */
  beforeChange(): void;
  afterChange(): void;
}

/**
 * One process's socket for one chip. It listens from the start, since a process that has dropped root could no longer
 * create it, and hangs up on callers until it has an offer.
 */
export class ShareServer {
  droppedFrames = 0;
  private offer: Offer | undefined;
  private readonly server: Server;
  private readonly connections = new Set<Socket>();
  private readonly subscribers = new Map<Socket, Demand>();

  /** Only the owner of the file and its group may connect. */
  constructor(path: string, groupId: number | undefined) {
    this.server = createServer((socket) => this.greet(socket)).unref();
    this.server.on('error', () => undefined);
    const umask = process.umask(0o117);
    try {
      this.server.listen({ path, exclusive: true });
    } finally {
      process.umask(umask);
    }
    if (!this.server.listening) throw new Failure(`Cannot create the socket ${path}. Choose another --run-dir.`);
    try {
      if (groupId !== undefined) chownSync(path, -1, groupId);
    } catch (error) {
      this.close();
      throw new Failure(
        `Cannot give ${path} to group ${groupId} (${String(codeOf(error))}). Choose a --group that you are in.`,
      );
    }
  }

  get demands(): Demand[] {
    return [...this.subscribers.values()];
  }

  open(offer: Offer): void {
    this.offer = offer;
  }

  /** Never waits for a client. */
  publish(frames: Frames, tick: number): void {
    if (frames.count === 0 || this.subscribers.size === 0) return;
    const messages = encodeFrames(frames, tick);
    for (const socket of this.subscribers.keys()) {
      if (socket.writableLength > MAX_UNSENT_BYTES) this.droppedFrames += frames.count;
      else for (const message of messages) socket.write(message);
    }
  }

  /** Removes the socket. Clients still get what the kernel has taken. */
  close(): void {
    this.offer = undefined;
    this.server.close();
    for (const socket of this.connections) socket.destroy();
  }

  private greet(socket: Socket): void {
    socket.on('error', () => undefined).unref();
    if (this.offer && this.connections.size < MAX_CLIENTS) {
      socket.write(encodeHello(this.offer.hello));
      this.serve(socket);
      return;
    }
    if (this.offer) socket.write(encodeRefusal(`it already has ${MAX_CLIENTS} clients, which is the limit`));
    socket.destroy();
  }

  private serve(socket: Socket): void {
    const reader = new MessageReader(MAX_CLIENT_MESSAGE);
    const patience = setTimeout(() => socket.destroy(), SUBSCRIBE_MS).unref();
    this.connections.add(socket);
    socket.on('data', (chunk: Buffer) => {
      try {
        for (const message of reader.read(chunk)) {
          if (this.subscribers.has(socket)) throw new ProtocolError('a client may only subscribe, once');
          const demand = decodeSubscribe(message);
          clearTimeout(patience);
          this.change(() => this.subscribers.set(socket, demand));
        }
      } catch (error) {
        socket.write(encodeRefusal(messageOf(error)));
        socket.destroy();
      }
    });
    socket.on('close', () => {
      clearTimeout(patience);
      this.connections.delete(socket);
      if (this.subscribers.has(socket)) this.change(() => this.subscribers.delete(socket));
    });
  }

  private change(apply: () => void): void {
    this.offer?.beforeChange();
    apply();
    this.offer?.afterChange();
  }
}
