// The line to Python: one JSON message a line. It blocks, since time must stand still meanwhile.
import { readSync, writeSync } from 'node:fs';

const chunk = Buffer.alloc(1 << 16);
let unread = '';

export function send(message) {
  const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(1, bytes, sent);
}

/** The next message. Ends the process once Python has gone. */
export function receive() {
  let end;
  while ((end = unread.indexOf('\n')) < 0) {
    const length = readSync(0, chunk);
    if (!length) process.exit(0);
    unread += chunk.latin1Slice(0, length);
  }
  const line = unread.slice(0, end);
  unread = unread.slice(end + 1);
  return JSON.parse(line);
}
