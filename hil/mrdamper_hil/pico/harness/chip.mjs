// One life of the RP2040, from reset to reset.
import { serveFlashRoutines } from './flash.mjs';
import { RP2040 } from './rp2040js.mjs';
import { SerialPort } from './serial.mjs';
import { shortcut } from './shortcut.mjs';

const FLASH_START = 0x10000000;
const WATCHDOG = 0x40058;
const SCRATCH0 = 0x0c; // which the watchdog's reset keeps
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

export class Chip {
  /** Set once the watchdog has fired, or the program has asked it for a reset. */
  resetting = false;
  /** With a profiler, rp2040js itself executes every instruction. */
  profiler = null;

  constructor(bootRom, flash, firedWatchdog) {
    this.powerUp(flash, bootRom);
    this.mcu.logger = SILENT;
    this.serial = new SerialPort(this.mcu);
    this.watchdog.reason = firedWatchdog?.reason ?? 0;
    this.watchdog.writeUint32(SCRATCH0, firedWatchdog?.readUint32(SCRATCH0) ?? 0);
    this.watchdog.onWatchdogTrigger = () => {
      this.resetting = true;
      this.watchdog.alarm.enable = false; // or it would fire again at once, for ever
    };
  }

  /** Makes `mcu`, with its `core` and its `watchdog`. */
  powerUp(flash, bootRom) {
    const mcu = (this.mcu = new RP2040());
    mcu.loadBootrom(bootRom);
    mcu.flash.set(flash);
    serveFlashRoutines(mcu);
    this.core = mcu.core;
    this.core.PC = FLASH_START;
    this.shortcut = shortcut(mcu);
    this.watchdog = mcu.peripherals[WATCHDOG];
  }

  /** Stops the processor dead, interrupts and all, as a fault in its program could. */
  hang() {
    this.core.checkForInterrupts = () => false;
    this.core.waiting = true;
  }

  /** Runs until the chip's clock reads `endNs`. Time spent asleep costs nothing. */
  runUntil(endNs) {
    const { core, mcu: { clock } } = this;
    while (clock.nanos < endNs && !this.resetting) {
      const freeNs = Math.min(endNs, clock.nextAlarm?.nanos ?? endNs) - clock.nanos;
      if (core.waiting) {
        clock.tick(freeNs);
      } else {
        const cycleNs = 1e9 / this.mcu.clkSys;
        clock.tick(cycleNs * this.execute(Math.ceil(freeNs / cycleNs) | 0));
      }
    }
  }

  /** One instruction, or as many as fit before anything else can happen. Returns their cycles. */
  execute(freeCycles) {
    const { core } = this;
    if (this.profiler) return this.profiler.step(core);
    return (!core.interruptsUpdated && this.shortcut(freeCycles)) || core.executeInstruction();
  }
}
