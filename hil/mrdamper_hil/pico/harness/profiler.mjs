// Shares the processor's cycles out among interrupts and named functions, each without its callees.

const INTERRUPTS = { 21: 'USB interrupt', 29: 'sensor interrupt' }; // by exception number

export class Profiler {
  #calls = [];
  #cycles = {};

  /** `functions` gives a name for each address at which one begins. */
  constructor(functions) {
    this.names = new Map(Object.entries(functions).map(([address, name]) => [Number(address), name]));
  }

  /** Executes one instruction, and returns its cycles. */
  step(core) {
    const before = core.cycles; // which, unlike the result, counts the divider's time
    const cycles = core.executeInstruction();
    const name = this.#follow(core);
    this.#cycles[name] = (this.#cycles[name] ?? 0) + core.cycles - before;
    return cycles;
  }

  /** The cycles since the last call. */
  take() {
    const taken = this.#cycles;
    this.#cycles = {};
    return taken;
  }

  #follow({ IPSR, PC, LR, SP }) {
    if (IPSR) return INTERRUPTS[IPSR] ?? 'timer interrupt';
    const calls = this.#calls;
    if (calls.length && PC === calls.at(-1).back && SP === calls.at(-1).stack) calls.pop();
    // An interrupt may return to a function's first instruction, which is no second call.
    if (this.names.has(PC) && SP !== calls.at(-1)?.stack) {
      calls.push({ name: this.names.get(PC), back: LR & ~1, stack: SP });
    }
    return calls.at(-1)?.name ?? 'MicroPython';
  }
}
