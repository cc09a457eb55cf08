// What is wired to the Pico, on the pins of its default map: the converter, the amplifiers at the
// ADC's pins, and the coil's driver.
import { Ads131m0x } from './ads131m0x.mjs';
import { GPIOPinState } from './rp2040js.mjs';

const PIN = { coil: 15, miso: 16, cs: 17, sck: 18, mosi: 19, drdy: 20, reset: 21, ticker: 22 };
const FUNCTION = { SPI: 1, PWM: 4 };
const PWM_ENABLED = 1;

const ADC_REFERENCE_V = 3.3;
const ADC_CODES = 4096;
const ADC_NOISE_CODES = 2.8; // what leaves the RP2040's 8.7 effective bits of 12

export class Wiring {
  /** `askVolts(facts)` is called once for each conversion that the firmware is listening for. */
  constructor(mcu, converter, askVolts) {
    Object.assign(this, { mcu, askVolts, volts: [], starting: false, dueNs: null, delayNs: null });
    this.#wireConverter(converter);
    this.#wireAdc();
  }

  /** The share of the time that the coil's pin is high. */
  get coilDuty() {
    const pin = this.mcu.gpio[PIN.coil];
    const slice = this.#pwmSlice(PIN.coil);
    if (pin.functionSelect !== FUNCTION.PWM || !(slice.csr & PWM_ENABLED)) {
      return pin.value === GPIOPinState.High ? 1 : 0;
    }
    return Math.min(1, ((slice.cc >>> (16 * (PIN.coil & 1))) & 0xffff) / (slice.top + 1));
  }

  /** Calls `onChange(duty)` when the PWM is set. The pin follows from its next period. */
  watchCoil(onChange) {
    const slice = this.#pwmSlice(PIN.coil);
    const write = slice.writeRegister.bind(slice);
    let duty = 0;
    slice.writeRegister = (offset, value) => {
      write(offset, value);
      if (this.coilDuty !== duty) onChange((duty = this.coilDuty));
    };
  }

  /** Calls `onChange(isHigh)`. A pull-down holds the pin low unless it is driven high. */
  watchOutput(number, onChange) {
    this.mcu.gpio[number].addListener((state) => onChange(state === GPIOPinState.High));
  }

  #pwmSlice(pin) {
    return this.mcu.pwm.channels[(pin >> 1) & 7];
  }

  /** A stream begins when the firmware turns on the interrupt of the pin that paces it. */
  #watchInterrupt(number) {
    let enabled = 0;
    Object.defineProperty(this.mcu.gpio[number], 'irqEnableMask', {
      get: () => enabled,
      set: (mask) => {
        if (mask && !enabled) this.starting = true;
        enabled = mask;
      },
    });
    return () => enabled !== 0;
  }

  #sample(rateHz) {
    const facts = { rateHz, first: this.starting };
    const delayNs = this.starting ? null : this.delayNs;
    this.starting = false;
    this.volts = this.askVolts({ ...facts, delayNs, duty: this.coilDuty });
  }

  /** The firmware has begun to read what its interrupt's edge called for. */
  #noteReading() {
    if (this.dueNs !== null) this.delayNs = this.mcu.clock.nanos - this.dueNs;
    this.dueNs = null;
  }

  #wireConverter(converter) {
    const { gpio, clock } = this.mcu;
    const listening = this.#watchInterrupt(PIN.drdy);
    const readVolts = () => {
      if (listening()) {
        this.#sample(chip.rateHz);
        this.dueNs = clock.nanos;
      }
      return this.volts;
    };
    let ready;
    const setReady = (level) => {
      if (level !== ready) gpio[PIN.drdy].setInputValue((ready = level));
    };
    const chip = (this.converter = new Ads131m0x(clock, converter, readVolts, setReady));
    gpio[PIN.cs].addListener((state) => {
      chip.setChipSelect(state !== GPIOPinState.Low);
      if (state === GPIOPinState.Low) this.#noteReading();
    });
    gpio[PIN.reset].addListener((state) => chip.setSyncReset(state !== GPIOPinState.Low));
    chip.setSyncReset(false); // by the pin's pull-down, until the firmware drives it

    const spi = this.mcu.spi[0];
    const lines = [PIN.sck, PIN.mosi, PIN.miso].map((number) => gpio[number]);
    let answer;
    const byteDone = clock.createAlarm(() => spi.completeTransmit(answer));
    spi.onTransmit = (byte) => {
      const connected = lines.every((line) => line.functionSelect === FUNCTION.SPI);
      answer = connected ? chip.exchange(byte, spi.spiMode) : 0;
      byteDone.schedule(8e9 / spi.clockFrequency);
    };
  }

  /** The inputs are taken at each burst's first reading, and keep their slope through the burst. */
  #wireAdc() {
    const { adc, gpio, clock } = this.mcu;
    const listening = this.#watchInterrupt(PIN.ticker);
    let burstDue = false;
    gpio[PIN.ticker].addListener((state) => {
      gpio[PIN.ticker].setInputValue(state === GPIOPinState.High); // a pad reads its own output
      if (state === GPIOPinState.Low && listening()) {
        burstDue = true;
        this.dueNs = clock.nanos;
      }
    });

    const noise = gaussianNoise();
    const convert = adc.onADCRead;
    let burst = { startNs: 0, rateHz: 0, before: [] };
    adc.onADCRead = (input) => {
      if (burstDue) {
        const slice = this.#pwmSlice(PIN.ticker);
        const rateHz = Math.round(this.mcu.clkSys / slice.timer.prescaler / (slice.top + 1));
        burst = { startNs: clock.nanos, rateHz, before: this.starting ? [] : this.volts };
        burstDue = false;
        this.#noteReading();
        this.#sample(rateHz);
      }
      const atStart = this.volts[input] ?? 0;
      const periods = Math.min(1, ((clock.nanos - burst.startNs) * burst.rateHz) / 1e9);
      const volts = atStart + periods * (atStart - (burst.before[input] ?? atStart));
      const code = Math.round((volts / ADC_REFERENCE_V) * ADC_CODES + ADC_NOISE_CODES * noise());
      adc.channelValues[input] = Math.max(0, Math.min(ADC_CODES - 1, code));
      convert(input);
    };
  }
}

/** The same numbers in every run: Box and Muller's transform of Park and Miller's generator. */
function gaussianNoise() {
  let state = 1;
  const uniform = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}
