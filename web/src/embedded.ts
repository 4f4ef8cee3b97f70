/**
 * Unpacks a WebAssembly module that the build has put in the script itself. With no .wasm file to
 * find, the package works under any bundler, from a CDN, in a Worker and in Node. A server's
 * compression takes back what base64 adds.
 *
 * The module is packed with LZMA, which leaves it a fifth smaller than gzip would. Platforms do not
 * offer that, and a general decoder would cost ten times the bytes of this one, which reads only
 * what the build writes: `lc` 4, `lp` 0, `pb` 0, and a known size.
 */

/** @internal */
export function unpack(base64: string): Uint8Array<ArrayBuffer> {
  return mergeOperands(decompress(atob(base64)));
}

const [FRAME, LOCAL_GET, PROLOGUE] = [0xff, 0x20, 0x23416b22];

/** Undoes `sort_operands` of `rust/generator/src/pack.rs`, which explains it. */
function mergeOperands(packed: Uint8Array): Uint8Array<ArrayBuffer> {
  const [start = 0, end = 0] = new Int32Array(packed.buffer, 0, 2);
  const [cursors, sorted] = [new Int32Array(packed.buffer, 8, 6), packed.subarray(32)];
  const rest = sorted.subarray(cursors[5]);
  const module = new Uint8Array(end + rest.length);
  module.set(sorted.subarray(0, start));
  module.set(rest, end);

  // For each opcode, the stream of its operand.
  const streams = new Int8Array(256).fill(-1).fill(1, 0x20, 0x23).fill(2, 0x41, 0x43).fill(3, 0x28, 0x3f);
  for (const opcode of [0x0c, 0x0d, 0x10, 0x23]) streams[opcode] = 0;
  const take = (stream: number): number => sorted[(cursors[stream] as number)++] as number;
  for (let at = start, frame = 0, recent = 0; at < end;) {
    const opcode = take(0);
    const local = sorted[cursors[1] as number] as number;
    if (opcode === LOCAL_GET && local === frame) {
      take(1);
      module[at++] = FRAME;
      continue;
    }
    module[at++] = opcode === FRAME ? LOCAL_GET : opcode;
    if (opcode === FRAME) module[at++] = frame;
    recent = (recent << 8) | opcode;
    if (recent === PROLOGUE) frame = local;
    let stream = streams[opcode] as number;
    if (stream === 3 && at < end) module[at++] = take(0);
    const before = (recent >> (stream === 3 && opcode >= 0x36 ? 16 : 8)) & 0xff;
    if (before === FRAME && (stream === 3 || opcode === 0x41)) stream = 4;
    while (stream >= 0 && at < end && (module[at++] = take(stream)) >= 0x80);
  }
  return module;
}

function decompress(input: string): Uint8Array {
  // The header has five bytes of settings and eight of size. The range coder's first byte is always 0.
  const size = [8, 7, 6, 5].reduce((high, at) => high * 256 + input.charCodeAt(at), 0);
  const coder = new RangeDecoder(input, 14);
  const output = new Uint8Array(size);

  const [isMatch, isRep, isRep0, isRep1, isRep2, isRep0Long] = [
    model(12),
    model(12),
    model(12),
    model(12),
    model(12),
    model(12),
  ];
  const [literals, slots, distances, alignment] = [model(16 * 0x300), model(4 * 64), model(128), model(16)];
  const [matchLengths, repLengths] = [model(288), model(288)];

  const length = (lengths: Model): number => {
    if (!coder.bit(lengths, 0)) return 2 + coder.tree(lengths, 8, 3);
    return coder.bit(lengths, 1) ? 18 + coder.tree(lengths, 32, 8) : 10 + coder.tree(lengths, 16, 3);
  };
  const distance = (count: number): number => {
    const slot = coder.tree(slots, Math.min(count - 2, 3) * 64, 6);
    if (slot < 4) return slot;
    const bits = (slot >> 1) - 1;
    const base = (2 | (slot & 1)) << bits;
    if (slot < 14) return base + coder.reversedTree(distances, base - slot, bits);
    return base + coder.direct(bits - 4) * 16 + coder.reversedTree(alignment, 0, 4);
  };

  // The last four distances, each less one; and what the last few packets were, below 7 after a literal.
  const recent = new Int32Array(4);
  let state = 0;
  const promote = (from: number, latest: number): void => {
    for (; from > 0; from--) recent[from] = recent[from - 1] as number;
    recent[0] = latest;
  };
  const echo = (at: number): number => output[at - (recent[0] as number) - 1] as number;

  /** Decodes a literal or a match, and returns where the next begins. */
  const packet = (at: number): number => {
    if (!coder.bit(isMatch, state)) {
      const context = at === 0 ? 0 : (output[at - 1] as number) >> 4;
      output[at] = coder.literal(literals, context * 0x300, state < 7 ? -1 : echo(at));
      state = state < 4 ? 0 : state < 10 ? state - 3 : state - 6;
      return at + 1;
    }
    let count = 1;
    if (!coder.bit(isRep, state)) {
      count = length(matchLengths);
      promote(3, distance(count));
      state = state < 7 ? 7 : 10;
    } else {
      const age = coder.bit(isRep0, state) && 1 + (coder.bit(isRep1, state) && 1 + coder.bit(isRep2, state));
      promote(age, recent[age] as number);
      if (age > 0 || coder.bit(isRep0Long, state)) count = length(repLengths);
      state = state >= 7 ? 11 : count === 1 ? 9 : 8;
    }
    for (; count > 0; count--, at++) output[at] = echo(at);
    return at;
  };

  for (let at = 0; at < size;) at = packet(at);
  return output;
}

/** For each context, the chance in 2048 that the next bit is 0. */
type Model = Uint16Array;

function model(contexts: number): Model {
  return new Uint16Array(contexts).fill(1024);
}

/** Its numbers are unsigned, and kept in 32-bit integers because doubles are slower. */
class RangeDecoder {
  private range = -1;
  private code = 0;

  constructor(
    private readonly input: string,
    private at: number,
  ) {
    for (let byte = 0; byte < 4; byte++) this.code = (this.code << 8) | input.charCodeAt(this.at++);
  }

  bit(chances: Model, context: number): number {
    const chance = chances[context] as number;
    const bound = Math.imul(this.range >>> 11, chance);
    const bit = this.split(bound, (this.range - bound) | 0);
    chances[context] = chance + (-bit & -(chance >> 5)) + ((bit - 1) & ((2048 - chance) >> 5));
    return bit;
  }

  /** Bits that have even chances. */
  direct(bits: number): number {
    let value = 0;
    while (bits-- > 0) value = value * 2 + this.split(this.range >>> 1, this.range >>> 1);
    return value;
  }

  /** A number from its highest bit down, each in the context of those before it. */
  tree(chances: Model, root: number, bits: number): number {
    let node = 1;
    while (node < 1 << bits) node = node * 2 + this.bit(chances, root + node);
    return node - (1 << bits);
  }

  reversedTree(chances: Model, root: number, bits: number): number {
    const reversed = this.tree(chances, root, bits);
    let value = 0;
    for (let place = 0; place < bits; place++) value = value * 2 + ((reversed >> place) & 1);
    return value;
  }

  /** A byte, whose contexts follow the `expected` one, unless that is -1, for as long as the two agree. */
  literal(chances: Model, root: number, expected: number): number {
    let node = 1;
    for (let place = 7; place >= 0; place--) {
      const guess = expected < 0 ? -1 : (expected >> place) & 1;
      const bit = this.bit(chances, root + (guess + 1) * 256 + node);
      if (bit !== guess) expected = -1;
      node = node * 2 + bit;
    }
    return node - 256;
  }

  /** Says whether the code lies in the `low` part of the range or the `high` one, and narrows to it. */
  private split(low: number, high: number): number {
    const bit = +(this.code >>> 0 >= low >>> 0);
    this.code = (this.code - (-bit & low)) | 0;
    this.range = low ^ (-bit & (low ^ high));
    if (this.range >>> 24 === 0) {
      this.range <<= 8;
      this.code = (this.code << 8) | this.input.charCodeAt(this.at++);
    }
    return bit;
  }
}
