// An ADS131M02 or M04 as its pins show it: registers, commands, frames, CRC, the queue of two
// conversions, and DRDY. It has no noise and no filter delay, and only 24-bit words.

const REGISTER = { ID: 0, STATUS: 1, MODE: 2, CLOCK: 3, GAIN: 4, CFG: 6 };
const COMMAND = { NULL: 0x0000, RESET: 0x0011, STANDBY: 0x0022, WAKEUP: 0x0033 };
const READ_REGISTER = 0b101;
const WRITE_REGISTER = 0b011;
const MODE_SHOWN_IN_STATUS = 0x0f00; // the CRC's type, the reset flag and the word length
const MODE_ANSI_CRC = 1 << 11;
const RATIOS = [128, 256, 512, 1024, 2048, 4096, 8192, 16256];
const REFERENCE_V = 1.2;
const FULL_SCALE = 2 ** 23;
const SHORTEST_RESET_CLOCKS = 2048; // a shorter pulse on SYNC/RESET only restarts the filters
const UNSETTLED_CONVERSIONS = 2;
const QUEUE_DEPTH = 2;

function crc16(bytes, polynomial) {
  let crc = 0xffff;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? polynomial : 0)) & 0xffff;
  }
  return crc;
}

const wordBytes = (word) => [(word >> 16) & 0xff, (word >> 8) & 0xff, word & 0xff];

export class Ads131m0x {
  /** A fault that lasts until it is cleared: 'absent', 'stopped' or 'bad-crc'. */
  fault = null;
  #corruptFrames = 0;
  #hiddenEdges = 0;
  #heldSinceNs = null;
  #in = null;
  #out = [];

  /** `readVolts()` gives the voltage at each input, and `setReady(level)` drives DRDY. */
  constructor(clock, { inputs, clockHz }, readVolts, setReady) {
    Object.assign(this, { clock, inputs, clockHz, readVolts, setReady });
    this.alarm = clock.createAlarm(() => this.#convert());
    this.#reset();
  }

  get rateHz() {
    return this.clockHz / 2 / RATIOS[(this.registers[REGISTER.CLOCK] >> 2) & 7];
  }

  /** A lasting fault, or a single one. 'none' clears a lasting one. */
  inject(fault) {
    if (fault === 'one-bad-crc') this.#corruptFrames++;
    else if (fault === 'lost-edge') this.#hiddenEdges++;
    else if (fault === 'false-edge') this.#pulseReady();
    else if (fault === 'brown-out') this.#reset();
    else this.fault = fault === 'none' ? null : fault;
  }

  setSyncReset(level) {
    if (!level) {
      this.#heldSinceNs ??= this.clock.nanos;
    } else if (this.#heldSinceNs !== null) {
      const clocks = ((this.clock.nanos - this.#heldSinceNs) * this.clockHz) / 1e9;
      this.#heldSinceNs = null;
      if (clocks >= SHORTEST_RESET_CLOCKS) this.#reset();
      else this.#restart();
    }
  }

  setChipSelect(level) {
    if (!level && !this.#in) {
      this.#in = [];
      this.#out = this.#nextFrame();
    } else if (level && this.#in) {
      this.#dispatch(this.#in);
      this.#in = null;
    }
  }

  /** One byte each way. In any SPI mode but 1, the board reads each bit on the wrong edge. */
  exchange(byte, spiMode) {
    if (!this.#in || this.fault === 'absent') return 0;
    const place = this.#in.push(byte) - 1;
    const sent = this.#out[place] ?? 0;
    return spiMode === 1 ? sent : (((this.#out[place - 1] ?? 0) << 7) | (sent >> 1)) & 0xff;
  }

  #reset() {
    this.registers = new Uint16Array(64);
    this.registers[REGISTER.ID] = 0x2000 | (this.inputs << 8);
    this.registers[REGISTER.MODE] = 0x0510;
    this.registers[REGISTER.CLOCK] = (((1 << this.inputs) - 1) << 8) | 0x0e;
    this.registers[REGISTER.CFG] = 0x0600;
    this.answer = 0xff20 | this.inputs;
    this.standby = false;
    this.latest = new Array(this.inputs).fill(0);
    this.#restart();
  }

  #restart() {
    this.queue = [];
    this.unsettled = UNSETTLED_CONVERSIONS;
    this.setReady(true);
    this.alarm.schedule(1e9 / this.rateHz);
  }

  #convert() {
    this.alarm.schedule(1e9 / this.rateHz);
    const halted = this.fault === 'absent' || this.fault === 'stopped';
    if (halted || this.standby || this.#heldSinceNs !== null) return;
    const volts = this.readVolts();
    const settled = this.unsettled ? 1 / (1 + this.unsettled--) : 1;
    const counts = this.latest.map((_, input) => this.#counts(input, settled * (volts[input] ?? 0)));
    this.queue = [...this.queue, counts].slice(-QUEUE_DEPTH);
    if (this.#hiddenEdges) this.#hiddenEdges--;
    else this.#pulseReady();
  }

  #pulseReady() {
    this.setReady(true);
    this.setReady(false);
  }

  #counts(input, volts) {
    if (!(this.registers[REGISTER.CLOCK] & (0x100 << input))) return 0;
    const gain = 1 << ((this.registers[REGISTER.GAIN] >> (4 * input)) & 7);
    const counts = Math.round((volts * gain * FULL_SCALE) / REFERENCE_V);
    return Math.max(-FULL_SCALE, Math.min(FULL_SCALE - 1, counts));
  }

  #status() {
    const fresh = this.queue.length ? this.registers[REGISTER.CLOCK] >> 8 : 0;
    return (this.registers[REGISTER.MODE] & MODE_SHOWN_IN_STATUS) | fresh;
  }

  #nextFrame() {
    const answer = this.answer ?? this.#status();
    this.latest = this.queue.shift() ?? this.latest;
    if (!this.queue.length) this.setReady(true);
    const bytes = [answer << 8, ...this.latest].flatMap(wordBytes);
    const crc = crc16(bytes, this.registers[REGISTER.MODE] & MODE_ANSI_CRC ? 0x8005 : 0x1021);
    if (this.fault === 'bad-crc' || this.#corruptFrames) {
      this.#corruptFrames = Math.max(0, this.#corruptFrames - 1);
      bytes[3] ^= 0x20; // in the first channel, where it would show if it were believed
    }
    return [...bytes, ...wordBytes(crc << 8)];
  }

  /** A command is answered in the next frame. To NULL, the answer is the status at that time. */
  #dispatch(bytes) {
    const word = (place) => (bytes[3 * place] << 8) | bytes[3 * place + 1];
    const command = word(0);
    const address = (command >> 7) & 0x3f;
    this.answer = null;
    if (command >> 13 === READ_REGISTER) {
      this.answer = address === REGISTER.STATUS ? null : this.registers[address];
    } else if (command >> 13 === WRITE_REGISTER) {
      for (let i = 0; i <= (command & 0x7f); i++) this.#write(address + i, word(1 + i));
      this.answer = command & ~0x2000;
    } else if (command === COMMAND.RESET && bytes.length >= 3 * (this.inputs + 2)) {
      this.#reset();
    } else if (command === COMMAND.STANDBY || command === COMMAND.WAKEUP) {
      this.standby = command === COMMAND.STANDBY;
      this.answer = command;
    }
  }

  #write(address, value) {
    if (address > REGISTER.STATUS) this.registers[address] = value;
    if (address === REGISTER.CLOCK) this.#restart();
  }
}
