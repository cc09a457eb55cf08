// One life of the RP2040, from reset to reset.
import { serveFlashRoutines } from './flash.mjs';
import { RP2040 } from './rp2040js.mjs';
import { SerialPort } from './serial.mjs';
import { shortcut } from './shortcut.mjs';

const FLASH_START = 0x10000000;
const WATCHDOG = 0x40058;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

export class Chip {
  /** Set once the watchdog has fired, or the program has asked it for a reset. */
  resetting = false;
  /** With a profiler, rp2040js itself executes every instruction. */
  profiler = null;

  constructor(bootRom, flash, resetReason = 0) {
    const mcu = (this.mcu = new RP2040());
    mcu.logger = SILENT;
    mcu.loadBootrom(bootRom);
    mcu.flash.set(flash);
    serveFlashRoutines(mcu);
    mcu.core.PC = FLASH_START;
    this.shortcut = shortcut(mcu);
    this.serial = new SerialPort(mcu);
    this.watchdog = mcu.peripherals[WATCHDOG];
    this.watchdog.reason = resetReason;
    this.watchdog.onWatchdogTrigger = () => {
      this.resetting = true;
      this.watchdog.alarm.enable = false; // or it would fire again at once, for ever
    };
  }

  /** Stops the processor dead, interrupts and all, as a fault in its program could. */
  hang() {
    this.mcu.core.checkForInterrupts = () => false;
    this.mcu.core.waiting = true;
  }

  /** Runs until the chip's clock reads `endNs`. Time spent asleep costs nothing. */
  runUntil(endNs) {
    const { clock, core } = this.mcu;
    while (clock.nanos < endNs && !this.resetting) {
      const freeNs = Math.min(endNs, clock.nextAlarm?.nanos ?? endNs) - clock.nanos;
      if (core.waiting) {
        clock.tick(freeNs);
      } else {
        const cycleNs = 1e9 / this.mcu.clkSys;
        clock.tick(cycleNs * this.#execute(Math.ceil(freeNs / cycleNs) | 0));
      }
    }
  }

  /** One instruction, or as many as fit before anything else can happen. Returns their cycles. */
  #execute(freeCycles) {
    const { core } = this.mcu;
    if (this.profiler) return this.profiler.step(core);
    return (!core.interruptsUpdated && this.shortcut(freeCycles)) || core.executeInstruction();
  }
}
