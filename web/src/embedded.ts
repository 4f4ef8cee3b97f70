/**
 * Unpacks a WebAssembly module that the build has put in the script itself. With no second file to
 * find, the package works under any bundler, from a CDN, in a Worker and in Node. A server's
 * compression takes back what base64 adds.
 *
 * @internal
 */
export function unpack(gzipInBase64: string): Promise<ArrayBuffer> {
  const text = atob(gzipInBase64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}
