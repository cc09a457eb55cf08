// Runs the commonest Thumb instructions several times faster than rp2040js, which tests some eighty
// patterns in turn and ticks its clock after each instruction. Whatever is rare, or touches anything
// but RAM and flash, is left to rp2040js. Cycles are counted as it counts them, and a test holds the
// two to the same bytes at the same nanoseconds. It is one function so that the flags stay local.

const RAM = 0x20000000;
const FLASH = 0x10000000;
const [SP, LR, PC] = [13, 14, 15];
// Ways to reach memory, numbered as in the register-offset instructions.
const [STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB, LDRSH] = [0, 1, 2, 3, 4, 5, 6, 7];
const ALIGNMENT = [3, 1, 0, 0, 3, 1, 0, 1];

const views = ({ buffer }) => [new Uint8Array(buffer), new Uint16Array(buffer), new Int32Array(buffer)];
const bitCount = (bits) => (bits ? 1 + bitCount(bits & (bits - 1)) : 0);
const WORDS_IN_LIST = Uint8Array.from({ length: 512 }, (_, list) => bitCount(list));

/** Returns `run(budget)`, which stops once it has spent that many cycles, and says how many. */
export function shortcut({ core, sram, flash }) {
  const r = new Int32Array(core.registers.buffer);
  const [ram8, ram16, ram32] = views(sram);
  const [flash8, flash16, flash32] = views(flash);
  const ramBytes = sram.length;
  const flashBytes = flash.length;

  return function run(budget) {
    // N is the sign of `n`, and Z whether `z` is zero.
    let n = core.N ? -1 : 0, z = core.Z ? 0 : 1, c = core.C ? 1 : 0, v = core.V ? 1 : 0;
    let pc = r[PC] & ~1;
    let cycles = 0;

    instructions: for (; cycles < budget; cycles++, pc = (pc + 2) | 0) {
      let op;
      if ((pc - RAM) >>> 0 < ramBytes) op = ram16[(pc - RAM) >> 1];
      else if ((pc - FLASH) >>> 0 < flashBytes) op = flash16[(pc - FLASH) >> 1];
      else break;
      const low = op & 7, middle = (op >> 3) & 7, high = (op >> 8) & 7;
      const imm5 = (op >> 6) & 31, imm8 = op & 255;
      // A case ends with `continue`, or with `break` to access memory, or else to add a + b + carry.
      let access = -1, address = 0, a = 0, b = 0, carry = 0, to = low;

      switch (op >> 11) {
        case 0: // LSLS
          if (imm5) c = (r[middle] >> (32 - imm5)) & 1;
          n = z = r[low] = r[middle] << imm5;
          continue;
        case 1: // LSRS
          c = (r[middle] >> (imm5 - 1)) & 1;
          n = z = r[low] = imm5 ? (r[middle] >>> imm5) | 0 : 0;
          continue;
        case 2: // ASRS
          c = (r[middle] >> (imm5 - 1)) & 1;
          n = z = r[low] = r[middle] >> (imm5 || 31);
          continue;
        case 3: // ADDS, SUBS
          carry = (op >> 9) & 1;
          a = r[middle], b = (op & 0x400 ? imm5 & 7 : r[imm5 & 7]) ^ -carry;
          break;
        case 4: n = z = r[high] = imm8; continue; // MOVS
        case 5: a = r[high], b = ~imm8, carry = 1, to = -1; break; // CMP
        case 6: a = r[high], b = imm8, to = high; break; // ADDS
        case 7: a = r[high], b = ~imm8, carry = 1, to = high; break; // SUBS
        case 8:
          a = r[low], b = r[middle];
          if (op & 0x400) { // ADD, CMP, MOV, BX and BLX, on any register
            const from = (op >> 3) & 15;
            to = ((op >> 4) & 8) | low, b = r[from];
            if (from === PC || (high === 7 && b < 0)) break instructions; // or an exception's return
            if (high === 7) {
              if (op & 0x80) r[LR] = pc + 3;
              pc = ((b & ~1) - 2) | 0, cycles++;
              continue;
            }
            if (to === SP || to === PC) break instructions;
            if (high === 5) { a = r[to], b = ~b, carry = 1, to = -1; break; }
            r[to] = high === 4 ? r[to] + b : b;
            continue;
          }
          if (imm5 >= 2 && imm5 <= 4) { // LSLS, LSRS and ASRS by a register
            b &= 255;
            if (b > 31) break instructions;
            if (b) c = (a >> (imm5 === 2 ? 32 - b : b - 1)) & 1;
            n = z = r[low] = imm5 === 2 ? a << b : imm5 === 3 ? (a >>> b) | 0 : a >> b;
            continue;
          }
          switch (imm5) {
            case 0: n = z = r[low] = a & b; continue;
            case 1: n = z = r[low] = a ^ b; continue;
            case 5: carry = c; break; // ADCS
            case 6: b = ~b, carry = c; break; // SBCS
            case 8: n = z = a & b; continue; // TST
            case 9: a = 0, b = ~b, carry = 1; break; // RSBS
            case 10: b = ~b, carry = 1, to = -1; break; // CMP
            case 12: n = z = r[low] = a | b; continue;
            case 13: n = z = r[low] = Math.imul(a, b); continue;
            case 14: n = z = r[low] = a & ~b; continue;
            case 15: n = z = r[low] = ~b; continue;
            default: break instructions;
          }
          break;
        case 9: access = LDR, address = ((pc + 4) & ~3) + 4 * imm8, to = high; break;
        case 10: case 11: access = (op >> 9) & 7, address = r[middle] + r[imm5 & 7]; break;
        case 12: access = STR, address = r[middle] + 4 * imm5; break;
        case 13: access = LDR, address = r[middle] + 4 * imm5; break;
        case 14: access = STRB, address = r[middle] + imm5; break;
        case 15: access = LDRB, address = r[middle] + imm5; break;
        case 16: access = STRH, address = r[middle] + 2 * imm5; break;
        case 17: access = LDRH, address = r[middle] + 2 * imm5; break;
        case 18: access = STR, address = r[SP] + 4 * imm8, to = high; break;
        case 19: access = LDR, address = r[SP] + 4 * imm8, to = high; break;
        case 21: r[high] = r[SP] + 4 * imm8; continue;
        case 22:
          if (high === 0) r[SP] += (op & 0x80 ? -4 : 4) * (op & 127);
          else if (high === 2) { // SXTH, SXTB, UXTH, UXTB
            const unused = op & 0x40 ? 24 : 16;
            r[low] = op & 0x80 ? (r[middle] << unused) >>> unused : (r[middle] << unused) >> unused;
          } else if (high >> 1 === 2) { // PUSH
            let word = (r[SP] - RAM) >> 2;
            if (op & 256) ram32[--word] = r[LR];
            for (let i = 7; i >= 0; i--) if (op & (1 << i)) ram32[--word] = r[i];
            r[SP] = RAM + 4 * word, cycles += WORDS_IN_LIST[imm8];
          } else break instructions;
          continue;
        case 23: { // POP
          let word = (r[SP] - RAM) >> 2;
          const back = op & 256 ? ram32[word + WORDS_IN_LIST[imm8]] : 0;
          if (high >> 1 !== 2 || back < 0) break instructions;
          for (let i = 0; i < 8; i++) if (op & (1 << i)) r[i] = ram32[word++];
          if (op & 256) pc = ((back & ~1) - 2) | 0, word++, cycles += 2;
          r[SP] = RAM + 4 * word, cycles += WORDS_IN_LIST[imm8];
          continue;
        }
        case 26: case 27: { // B, on a condition; an odd one is the opposite of the one before
          let holds;
          switch ((op >> 9) & 7) {
            case 0: holds = z === 0; break;
            case 1: holds = c === 1; break;
            case 2: holds = n < 0; break;
            case 3: holds = v === 1; break;
            case 4: holds = c === 1 && z !== 0; break;
            case 5: holds = n >>> 31 === v; break;
            case 6: holds = n >>> 31 === v && z !== 0; break;
            default: break instructions;
          }
          if (holds === !(op & 256)) pc = (pc + 2 + ((op << 24) >> 23)) | 0, cycles++;
          continue;
        }
        case 28: pc = (pc + 2 + ((op << 21) >> 20)) | 0, cycles++; continue; // B
        case 30: { // BL, within 4 MB
          const rest = pc >= RAM ? ram16[(pc + 2 - RAM) >> 1] : flash16[(pc + 2 - FLASH) >> 1];
          if (rest >> 11 !== 31) break instructions;
          r[LR] = pc + 5;
          pc = (pc + 2 + ((op << 21) >> 9) + ((rest & 0x7ff) << 1)) | 0, cycles += 2;
          continue;
        }
        default: break instructions;
      }

      if (access < 0) {
        n = z = (a + b + carry) | 0;
        c = ((a & b) | ((a | b) & ~n)) >>> 31;
        v = ((a ^ n) & (b ^ n)) >>> 31;
        if (to >= 0) r[to] = n;
        continue;
      }
      const inRam = (address - RAM) >>> 0 < ramBytes;
      const inFlash = access > STRB && (address - FLASH) >>> 0 < flashBytes;
      if (!(inRam || inFlash) || address & ALIGNMENT[access]) break;
      const at = address & 0xffffff;
      cycles++;
      if (access === LDR) r[to] = inRam ? ram32[at >> 2] : flash32[at >> 2];
      else if (access === STR) ram32[at >> 2] = r[to];
      else if (access === STRH) ram16[at >> 1] = r[to];
      else if (access === STRB) ram8[at] = r[to];
      else if (access === LDRB || access === LDRSB) {
        const byte = inRam ? ram8[at] : flash8[at];
        r[to] = access === LDRB ? byte : (byte << 24) >> 24;
      } else {
        const half = inRam ? ram16[at >> 1] : flash16[at >> 1];
        r[to] = access === LDRSH ? (half << 16) >> 16 : half;
      }
    }

    core.N = n < 0, core.Z = z === 0, core.C = c === 1, core.V = v === 1;
    r[PC] = pc;
    core.cycles += cycles;
    return cycles;
  };
}
