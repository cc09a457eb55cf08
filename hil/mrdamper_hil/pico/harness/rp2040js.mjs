// rp2040js, or its fork rp2350js, is installed in mrdamper's cache, not beside these files.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

export const { RP2040, RP2350, USBCDC, GPIOPinState } = require(process.env.RP2040JS);
export const libraryModule = (path) => require(`${process.env.RP2040JS}/dist/cjs/${path}`);
