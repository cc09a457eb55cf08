// Runs the emulated Pico in lockstep with Python. Time passes only inside a request, and stands
// still while Python supplies each conversion, so a run repeats exactly on the busiest computer.
import { readFileSync } from 'node:fs';
import { Chip } from './chip.mjs';
import { cutPower } from './flash.mjs';
import { Inputs } from './inputs.mjs';
import { Pico2Chip } from './pico2.mjs';
import { Profiler } from './profiler.mjs';
import { receive, send } from './python.mjs';
import { Wiring } from './wiring.mjs';

const inputs = new Inputs();
const coilChanges = [];
const pinChanges = [];
const highPins = new Set();
let setup;
let chip;
let wiring;
let epochNs = 0;
let askedUntilNs = 0;

const nowNs = () => epochNs + chip.mcu.clock.nanos;
const takeChanges = () => ({ coil: coilChanges.splice(0), pins: pinChanges.splice(0) });

function notePin(pin, isHigh) {
  if (isHigh === highPins.has(pin)) return;
  highPins[isHigh ? 'add' : 'delete'](pin);
  pinChanges.push([nowNs(), pin, isHigh]);
}

function askVolts(facts) {
  const { cycles } = chip.core;
  const stages = chip.profiler?.take() ?? {};
  send({ conversion: { ...facts, timeNs: nowNs(), cycles, stages }, ...takeChanges() });
  const { volts, fault } = receive();
  if (fault) wiring.converter.inject(fault);
  return volts;
}

/** `watchdog` is the one that reset the chip, if one did. */
function boot(flash, watchdog) {
  const lastingFault = wiring?.converter.fault ?? null;
  epochNs = chip ? nowNs() : 0;
  chip = new setup.Chip(setup.bootRom, flash, watchdog);
  wiring = new Wiring(chip.mcu, setup.converter, askVolts);
  wiring.watchCoil((duty) => coilChanges.push([nowNs(), duty]));
  for (const pin of setup.outputs) {
    notePin(pin, false);
    wiring.watchOutput(pin, (isHigh) => notePin(pin, isHigh));
  }
  inputs.connect(chip.mcu, epochNs);
  wiring.converter.fault = lastingFault;
}

const requests = {
  start({ isPico2, bootRomFile, flash, flashBytes, converter, outputs }) {
    const bootRom = new Uint32Array(new Uint8Array(readFileSync(bootRomFile)).buffer);
    setup = { Chip: isPico2 ? Pico2Chip : Chip, bootRom, flashBytes, converter, outputs };
    boot(Buffer.from(flash, 'base64'));
  },

  run({ untilNs, bytes, room, opened, suspended }) {
    chip.serial.setSuspended(suspended);
    chip.serial.offer(Buffer.from(bytes, 'base64'), room, opened);
    askedUntilNs = untilNs;
    chip.runUntil(untilNs - epochNs);
    const reply = { received: chip.serial.collect().toString('base64'), reset: chip.resetting };
    if (chip.resetting) boot(chip.mcu.flash, chip.watchdog);
    return reply;
  },

  readFlash: () => ({ flash: Buffer.from(chip.mcu.flash.buffer, 0, setup.flashBytes).toString('base64') }),
  cyclePower() {
    cutPower(chip.mcu, askedUntilNs - epochNs);
    boot(chip.mcu.flash);
  },
  breakConverter: ({ fault }) => wiring.converter.inject(fault),
  profile({ functions }) {
    chip.profiler = new Profiler(functions);
  },
  driveInputs: ({ changes }) => inputs.add(changes),
  hang: () => chip.hang(),
};

for (;;) {
  const { request, ...fields } = receive();
  const reply = requests[request](fields);
  const { connected } = chip.serial;
  send({ ...reply, timeNs: nowNs(), connected, duty: wiring.coilDuty, ...takeChanges() });
}
