// rp2040js is installed in mrdamper's cache, not beside these files.
import { createRequire } from 'node:module';

const library = createRequire(import.meta.url)(process.env.RP2040JS);

export const { RP2040, USBCDC, GPIOPinState } = library;
