// The flash chip. rp2040js maps its contents but cannot erase or program them, so the boot ROM's
// flash routines are replaced by breakpoints, and served here.

const BREAKPOINT = 0xbe00;
const RETURN = 0x4770; // bx lr
const FUNCTION_TABLE = 0x14;

// Typical times of the Pico's W25Q16JV. Interrupts are off while they pass.
const ERASE_NS_PER_BYTE = 45e6 / 4096;
const PROGRAM_NS_PER_BYTE = 0.4e6 / 256;

// By their two-letter codes in the ROM's table. IF, EX, FC and CX only switch the flash bus.
export const FLASH_ROUTINES = { RE: erase, RP: program, IF() {}, EX() {}, FC() {}, CX() {} };

function erase(mcu, offset, bytes) {
  begin(mcu, offset, bytes, ERASE_NS_PER_BYTE);
  mcu.flash.fill(0xff, offset, offset + bytes);
  mcu.clock.tick(bytes * ERASE_NS_PER_BYTE);
}

function begin(mcu, offset, bytes, nsPerByte) {
  const before = mcu.flash.slice(offset, offset + bytes);
  mcu.latestWrite = { offset, before, nsPerByte, startNs: mcu.clock.nanos };
}

/** A write takes its time in one step. If the power went during it, undo what came later. */
export function cutPower(mcu, atNs) {
  if (!mcu.latestWrite) return;
  const { offset, before, nsPerByte, startNs } = mcu.latestWrite;
  const done = Math.max(0, Math.floor((atNs - startNs) / nsPerByte));
  if (done < before.length) mcu.flash.set(before.subarray(done), offset + done);
}

function program(mcu, offset, source, bytes) {
  begin(mcu, offset, bytes, PROGRAM_NS_PER_BYTE);
  for (let i = 0; i < bytes; i++) {
    mcu.flash[offset + i] &= mcu.readUint8(source + i); // programming can only clear bits
  }
  mcu.clock.tick(bytes * PROGRAM_NS_PER_BYTE);
}

export function serveFlashRoutines(mcu) {
  const rom = new Uint16Array(mcu.bootrom.buffer);
  const routines = new Map();
  for (let entry = rom[FUNCTION_TABLE / 2] / 2; rom[entry]; entry += 2) {
    const routine = FLASH_ROUTINES[String.fromCharCode(rom[entry] & 0xff, rom[entry] >> 8)];
    if (routine) {
      const address = rom[entry + 1] & ~1;
      rom.set([BREAKPOINT, RETURN], address / 2);
      routines.set(address, routine);
    }
  }
  mcu.onBreak = () => {
    const address = mcu.core.PC - 2;
    if (!routines.has(address)) {
      throw new Error(`MicroPython stopped at a breakpoint at 0x${address.toString(16)}`);
    }
    routines.get(address)(mcu, ...mcu.core.registers.subarray(0, 3));
  };
}
