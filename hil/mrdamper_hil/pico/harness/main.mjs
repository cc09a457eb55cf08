// Runs the emulated Pico in lockstep with Python: one JSON request a line, one JSON reply a line.
// Time passes only inside a request, so a run repeats exactly, however busy the computer is.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Chip } from './chip.mjs';

let chip;
let bootRom;
let epochNs = 0;

const requests = {
  start({ bootRomFile, flash }) {
    bootRom = new Uint32Array(new Uint8Array(readFileSync(bootRomFile)).buffer);
    chip = new Chip(bootRom, Buffer.from(flash, 'base64'));
    return {};
  },

  run({ untilNs, send, room, opened }) {
    chip.serial.offer(Buffer.from(send, 'base64'), room, opened);
    chip.runUntil(untilNs - epochNs);
    const reply = {
      timeNs: epochNs + chip.mcu.clock.nanos,
      received: chip.serial.collect().toString('base64'),
      connected: chip.serial.connected,
      reset: chip.resetting,
    };
    if (chip.resetting) {
      epochNs = reply.timeNs;
      chip = new Chip(bootRom, chip.mcu.flash, chip.watchdog.reason);
    }
    return reply;
  },
};

process.on('SIGINT', () => {}); // Ctrl-C is Python's to handle; closing our input ends us
for await (const line of createInterface({ input: process.stdin })) {
  const { request, ...fields } = JSON.parse(line);
  process.stdout.write(`${JSON.stringify(requests[request](fields))}\n`);
}
