// The host's end of the USB serial port. rp2040js enumerates the device, but takes whatever it
// sends at once. Here a packet takes its time on the bus, and waits while the host has no room.
import { USBCDC } from './rp2040js.mjs';

const PACKET_BYTES = 64;
const FRAME_NS = 1e6;
const PACKET_NS = FRAME_NS / 19; // full speed carries 19 bulk packets in each frame
const DTR_AND_RTS = 3;

const SIE_STATUS = 0x50;
const SUSPENDED = 1 << 4;
const RESUME = 1 << 11;

// In the controller's RAM. A buffer-control word holds two of these 16-bit halves.
const BUFFER_CONTROLS = 0x80;
const LENGTH = 0x3ff;
const AVAILABLE = 1 << 10;
const FULL = 1 << 15;

export class SerialPort {
  connected = false;
  #opened = true;
  #suspended = false;
  #waiting = false;
  #room = 0;
  #received = [];
  #unsent = [];

  constructor(mcu) {
    this.usb = mcu.usbCtrl;
    this.ram = mcu.usbDPRAMView;
    this.cdc = new USBCDC(this.usb);
    // rp2040js reports this while its last request is under way, and a second would overlap it.
    const enumerated = mcu.clock.createAlarm(() => (this.connected = true));
    this.cdc.onDeviceConnected = () => enumerated.schedule(FRAME_NS);
    this.transfer = mcu.clock.createAlarm(() => this.#takePackets());

    const handleOtherEndpoints = this.usb.DPRAMUpdated.bind(this.usb);
    this.usb.DPRAMUpdated = (offset, value) => {
      if (offset !== this.#control) {
        handleOtherEndpoints(offset, value);
        this.#feed();
      } else if (value & AVAILABLE) {
        this.#waiting = true;
        this.transfer.schedule(PACKET_NS);
      }
    };

    // SUSPENDED reads as the bus's state, and a write to it clears only its interrupt.
    const read = this.usb.readUint32.bind(this.usb);
    const write = this.usb.writeUint32.bind(this.usb);
    this.usb.readUint32 = (offset) =>
      read(offset) | (offset === SIE_STATUS && this.#suspended ? SUSPENDED : 0);
    this.usb.writeUint32 = (offset, value) => {
      if (offset === SIE_STATUS) this.usb.sieStatus &= ~(this.usb.rawWriteValue & SUSPENDED);
      write(offset, value);
    };
  }

  /** As when the computer sleeps: nothing passes either way, and DTR stays as it was. */
  setSuspended(suspended) {
    if (!this.connected || suspended === this.#suspended) return;
    this.#suspended = suspended;
    this.usb.sieStatus |= suspended ? SUSPENDED : RESUME;
    this.usb.sieStatusUpdated();
  }

  get #control() {
    return BUFFER_CONTROLS + 8 * this.cdc.inEndpoint;
  }

  /** Sends `bytes`, and lets the board send `room` more. A closed port drops DTR and reads none. */
  offer(bytes, room, opened) {
    if (this.connected && opened !== this.#opened) {
      this.#opened = opened;
      this.cdc.cdcSetControlLineState(opened ? DTR_AND_RTS : 0);
    }
    this.#room = opened && !this.#suspended ? room : 0;
    if (this.#waiting && this.#room > 0) this.transfer.schedule(PACKET_NS);
    this.#unsent = this.#unsent.concat([...bytes]);
    this.#feed();
  }

  collect() {
    return Buffer.concat(this.#received.splice(0));
  }

  #feed() {
    if (!this.connected || this.#suspended) return;
    if (!this.#unsent.length || !this.cdc.txFIFO.empty) return;
    const packet = this.#unsent.splice(0, PACKET_BYTES);
    const last = packet.pop();
    packet.forEach((byte) => this.cdc.txFIFO.push(byte));
    this.cdc.sendSerialByte(last); // this one starts the transfer
  }

  #takePackets() {
    if (this.#room <= 0) return;
    const start = this.usb.getEndpointBufferOffset(this.cdc.inEndpoint, false);
    for (const half of [0, 1]) {
      const control = this.ram.getUint16(this.#control + 2 * half, true);
      if (control & AVAILABLE) {
        const first = start + half * PACKET_BYTES;
        this.#received.push(new Uint8Array(this.ram.buffer.slice(first, first + (control & LENGTH))));
        this.#room -= control & LENGTH;
        this.ram.setUint16(this.#control + 2 * half, control & ~(AVAILABLE | FULL), true);
      }
    }
    this.#waiting = false;
    this.usb.indicateBufferReady(this.cdc.inEndpoint, false);
  }
}
