/** Code in a link: deflated, in base64, and after the `#`, which no server is sent. */

/** More than anyone types. It keeps a hostile link from inflating without end. */
const MOST_CHARACTERS = 200_000;

export async function pack(code: string): Promise<string> {
  const deflated = new Blob([code]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(deflated).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** `undefined` for a link that is damaged. */
export async function unpack(packed: string): Promise<string | undefined> {
  try {
    const bytes = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
    const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
    const reader = inflated.pipeThrough(new TextDecoderStream()).getReader();
    for (let code = ""; code.length <= MOST_CHARACTERS;) {
      const { done, value } = await reader.read();
      if (done) return code;
      code += value;
    }
    await reader.cancel();
  } catch {
    // Neither base64 nor deflate says more than that it is damaged.
  }
  return undefined;
}
