// Digital inputs that change at given times, such as an encoder's lines, and the PIO that reads them.

export class Inputs {
  #changes = []; // of [timeNs, pin, level], the soonest last
  #levels = new Map();

  /** At each reset. The chip's clock began at `epochNs`, and the outside world carries on. */
  connect(mcu, epochNs) {
    Object.assign(this, { mcu, epochNs, wakePio: clockedPio(mcu) });
    for (const [pin, level] of this.#levels) mcu.gpio[pin].setInputValue(level);
    this.alarm = mcu.clock.createAlarm(() => this.#change());
    this.#schedule();
  }

  add(changes) {
    this.#changes = changes.reverse().concat(this.#changes).sort((a, b) => b[0] - a[0]);
    this.#schedule();
  }

  #change() {
    const [, pin, level] = this.#changes.pop();
    if (level !== (this.#levels.get(pin) ?? false)) this.mcu.gpio[pin].setInputValue(level);
    this.#levels.set(pin, level);
    this.wakePio();
    this.#schedule();
  }

  #schedule() {
    if (!this.#changes.length) return;
    this.alarm.schedule(Math.max(0, this.#changes.at(-1)[0] - this.epochNs - this.mcu.clock.nanos));
  }
}

/**
 * rp2040js steps PIO from a JavaScript timer, apart from the chip's time. Here PIO0 takes one
 * instruction a cycle, with no divider, while any machine is not waiting. Returns what wakes it.
 */
function clockedPio(mcu) {
  const [pio] = mcu.pio;
  const isRunning = (machine) => machine.enabled && !machine.waiting;
  let isAwake = false;
  const wake = () => {
    for (const machine of pio.machines) machine.checkWait();
    if (isAwake || !pio.machines.some(isRunning)) return;
    isAwake = true;
    cycle.schedule(1e9 / mcu.clkSys);
  };
  const cycle = mcu.clock.createAlarm(() => {
    for (const machine of pio.machines) if (isRunning(machine)) machine.step();
    isAwake = false;
    wake();
  });
  const write = pio.writeUint32.bind(pio);
  pio.run = () => {};
  pio.writeUint32 = (offset, value) => {
    write(offset, value);
    wake();
  };
  return wake;
}
