// The little of WebAssembly's binary format that the build needs.
export const HEADER_BYTES = 8;

export const SECTIONS = { custom: 0, type: 1, import: 2, memory: 5, export: 7, code: 10 };

/** Takes values from the front of some bytes. What it returns shares their memory. */
export class Reader {
  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.rest = bytes;
  }

  /** @param {number} count */
  bytes(count) {
    const taken = this.rest.subarray(0, count);
    this.rest = this.rest.subarray(count);
    return taken;
  }

  unsigned() {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = this.bytes(1).readUInt8();
      value += (byte & 0x7f) * 2 ** shift;
    }
    return value;
  }

  sized() {
    return this.bytes(this.unsigned());
  }
}

/** @param {Buffer} module */
export function listSections(module) {
  const reader = new Reader(module.subarray(HEADER_BYTES));
  const sections = [];
  while (reader.rest.length > 0) sections.push({ id: reader.unsigned(), content: reader.sized() });
  return sections;
}

/**
 * The first with this id.
 * @param {Buffer} module
 * @param {number} id
 */
export function readSection(module, id) {
  return new Reader(listSections(module).find((section) => section.id === id)?.content ?? Buffer.alloc(0));
}

/**
 * A copy of a module, with other contents in one section.
 * @param {Buffer} module
 * @param {number} id
 * @param {number[]} contents
 */
export function withSection(module, id, contents) {
  const old = readSection(module, id).rest;
  const start = old.byteOffset - module.byteOffset;
  const before = module.subarray(0, start - unsigned(old.length).length);
  return Buffer.concat([before, Buffer.from(sized(contents)), module.subarray(start + old.length)]);
}

/**
 * @param {number} value
 * @returns {number[]}
 */
export const unsigned = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...unsigned(value >>> 7)]);

/** @param {number[]} bytes */
export const sized = (bytes) => [...unsigned(bytes.length), ...bytes];

/** @param {string} name */
export const text = (name) => sized([...Buffer.from(name)]);

/**
 * @param {number} id
 * @param {Uint8Array | number[]} content
 */
export const section = (id, content) =>
  Buffer.concat([Buffer.from([id, ...unsigned(content.length)]), Buffer.from(content)]);
