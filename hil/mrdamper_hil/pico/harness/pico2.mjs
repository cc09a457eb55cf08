// The Pico 2's RP2350, on its first Arm core, in rp2350js. Its cycle counts are only approximate.
import { Chip } from './chip.mjs';
import { FLASH_ROUTINES } from './flash.mjs';
import { completeM33 } from './m33.mjs';
import { RP2350 } from './rp2040js.mjs';

const CLOCK_HZ = 150e6;
const ROM_BYTES = 0x8000;
const ROM_TABLE = 0x14;
const SECURE_ARM_FUNCTION = 4; // a flag in that table, after the two for RISC-V
const POWER_CONTROL = 0x40018;
const FORCE_OFF = 4;
const SECOND_CORE = 1 << 24;
const CORE_FIFO = 0xd0000054;
const PIN_CONTROL = 0x40028;
const INTR0 = 0x230; // then core 0's INTE, INTF and INTS, each six words of four bits a pin
const [INTR, INTE, INTS] = [0, 1, 3];

const bitCount = (bits) => (bits ? 1 + bitCount(bits & (bits - 1)) : 0);

if (RP2350) completeM33();

export class Pico2Chip extends Chip {
  /** rp2350js brings its own boot ROM, and keeps the RP2040's clock rate unless it is told. */
  powerUp(flash) {
    const mcu = (this.mcu = new RP2350({ coreArch: 'arm' }));
    mcu.clkSys = mcu.clkPeri = CLOCK_HZ;
    for (const slice of mcu.pwm.channels) slice.timer.frequency = CLOCK_HZ;
    mcu.flash.set(flash);
    this.core = mcu.core[0];
    this.watchdog = mcu.watchdog;
    this.flashRoutines = findFlashRoutines(mcu);
    answerForSecondCore(mcu);
    servePinInterrupts(mcu);
  }

  execute() {
    const { regs } = this.core;
    const routine = regs.pc < ROM_BYTES && this.flashRoutines.get(regs.pc & ~1);
    if (routine) {
      routine(this.mcu, regs.r[0], regs.r[1], regs.r[2]);
      regs.pc = regs.lr & ~1;
    }
    return this.core.executeInstruction();
  }
}

/** A soft reset turns the second core off and on, and waits for a 0 from it. rp2350js has neither. */
function answerForSecondCore(mcu) {
  const power = mcu.peripherals[POWER_CONTROL];
  const write = power.writeUint32.bind(power);
  power.writeUint32 = (offset, value) => {
    if (offset !== FORCE_OFF) return write(offset, value);
    if (power.frceOff & ~value & SECOND_CORE) {
      mcu.currentCore = 1;
      mcu.writeUint32(CORE_FIFO, 0);
      mcu.currentCore = 0;
    }
    power.frceOff = value;
  };
}

/** rp2350js decodes these registers wrongly, so no pin can interrupt. */
function servePinInterrupts(mcu) {
  const io = mcu.peripherals[PIN_CONTROL];
  const [read, write] = [io.readUint32.bind(io), io.writeUint32.bind(io)];
  const kindAt = (offset) => Math.floor((offset - INTR0) / 24);
  const pinsAt = (offset) => mcu.gpio.slice(2 * ((offset - INTR0) % 24)).slice(0, 8);
  io.readUint32 = (offset) => {
    const bitsOf = {
      [INTR]: (pin) => pin.irqStatus,
      [INTE]: (pin) => pin.irqEnableMask,
      [INTS]: (pin) => pin.irqStatus & pin.irqEnableMask,
    }[kindAt(offset)];
    if (!bitsOf) return read(offset);
    return pinsAt(offset).reduce((word, pin, place) => word | (bitsOf(pin) << (4 * place)), 0);
  };
  io.writeUint32 = (offset, value) => {
    if (kindAt(offset) !== INTR && kindAt(offset) !== INTE) return write(offset, value);
    pinsAt(offset).forEach((pin, place) => {
      if (kindAt(offset) === INTE) pin.irqEnableMask = (value >> (4 * place)) & 15;
      else pin.updateIRQValue((io.rawWriteValue >> (4 * place)) & 15);
    });
    mcu.updateIOInterrupt();
  };
}

/** An entry of the ROM's table is a two-letter code, its flags, and an address for each flag. */
function findFlashRoutines(mcu) {
  const rom = new Uint16Array(mcu.bootrom.buffer);
  const routines = new Map();
  for (let entry = rom[ROM_TABLE / 2] / 2; rom[entry]; entry += 2 + bitCount(rom[entry + 1])) {
    const routine = FLASH_ROUTINES[String.fromCharCode(rom[entry] & 0xff, rom[entry] >> 8)];
    const before = bitCount(rom[entry + 1] & (SECURE_ARM_FUNCTION - 1));
    if (routine) routines.set(rom[entry + 2 + before] & ~1, routine);
  }
  return routines;
}
