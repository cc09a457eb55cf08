// Two things that MicroPython needs of the RP2350's Cortex-M33, and rp2350js lacks.
import { libraryModule } from './rp2040js.mjs';

// Offsets in SIO. Each register is followed by its SET, CLR and XOR, 8 bytes apart.
const GPIO_REGISTERS = { 0: 0x10, 4: 0x30, 8: 0x04 }; // OUT, OE and IN, by CRm
const [PUT, SET, CLEAR, XOR] = [0, 8, 16, 24];

/** The GPIO coprocessor for pins 0 to 31, encoded as in pico-sdk's gpio_coproc.h. */
function executeGpio({ chip, regs: { r } }, first, second) {
  const isPair = (first & 0x0e00) === 0x0c00; // MCRR and MRRC, with a second register
  const [to, other] = [second >> 12, first & 15];
  const register = GPIO_REGISTERS[second & 15];
  if (first & 0x10) {
    r[to] = register ? chip.sio.readUint32(register, 0) : 0;
    if (isPair) r[other] = 0;
  } else if (register) {
    const code = isPair ? (second >> 4) & 15 : (first >> 5) & 7;
    const write = (how, bits) => chip.sio.writeUint32(register + how, bits, 0);
    const how = [PUT, XOR, SET, CLEAR][code & 3];
    if (code < 4) write(how, r[to]);
    else if (code === 4) write(r[other] ? SET : CLEAR, 1 << r[to]);
    else if (!isPair || r[other]) write(how, 1 << r[to]);
  }
  return 1;
}

/** VRINTR, which Python's `round` uses. Ties go to the even number. */
function executeRounding({ regs: { s } }, first, second) {
  const value = s[((second & 15) << 1) | ((second >> 5) & 1)];
  const rounded = Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
  s[((second >> 12) << 1) | ((first >> 6) & 1)] = rounded;
  return 1;
}

function intercept(path, name, isOurs, execute) {
  const module = libraryModule(`cortex-m33/${path}`);
  const theirs = module[name];
  module[name] = (core, first, second) => (isOurs(first, second) ? execute : theirs)(core, first, second);
}

export function completeM33() {
  const isGpio = (_, second) => (second & 0x0f00) === 0;
  const isRounding = (first, second) => (first & 0xffbf) === 0xeeb6 && (second & 0x0fd0) === 0x0a40;
  intercept('coprocessor', 'coprocessorExecute', isGpio, executeGpio);
  intercept('execute-fpu', 'fpuExecute', isRounding, executeRounding);
}
